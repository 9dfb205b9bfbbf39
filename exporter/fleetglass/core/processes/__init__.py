"""Child processes, and the processes of others."""
