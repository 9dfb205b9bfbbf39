"""Open alerts, from the conditions that features declare."""
