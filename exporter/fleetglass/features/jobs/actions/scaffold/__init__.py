"""What `fleetglass init` writes, and the programs that its starter scripts run."""
