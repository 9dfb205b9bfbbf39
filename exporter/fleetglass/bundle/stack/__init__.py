"""Running the bundled stack."""
