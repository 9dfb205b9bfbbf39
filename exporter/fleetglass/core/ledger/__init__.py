"""One SQLite file: records, totals, and how far reading and delivery have come."""
