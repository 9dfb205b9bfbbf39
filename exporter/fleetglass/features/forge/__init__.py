"""Forge workspaces and their agents."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (Listed("forge", "sources.Forge", Stage.TRANSCRIPTS, spending=True),)
