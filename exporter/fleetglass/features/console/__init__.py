"""Terminals, pipes and spoken updates."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (Listed("pipes", "sources.pipes.Pipes", Stage.RUNS),)
