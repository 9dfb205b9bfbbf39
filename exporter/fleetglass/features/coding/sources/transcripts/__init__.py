"""The transcripts of coding clients."""
