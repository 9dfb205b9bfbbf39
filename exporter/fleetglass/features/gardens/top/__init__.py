"""What `fleetglass top --root` shows of one garden."""
