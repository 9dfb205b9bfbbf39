"""Reading and changing other programs' files."""
