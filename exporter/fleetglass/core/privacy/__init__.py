"""Content levels and redaction."""
