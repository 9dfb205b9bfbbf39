"""Records and fleet state as samples, spans and log entries."""
