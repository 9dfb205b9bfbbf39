"""The task board: priced tasks that a pool runs under a budget."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (Listed("tasks", "sources.Tasks", Stage.BOARDS),)
