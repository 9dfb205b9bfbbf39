"""Gardens: the goals, runs and conversations that a PAK2 coordinator keeps."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (
    Listed("gardens", "sources.Gardens", Stage.BOARDS, spending=True),
    Listed("invocations", "sources.invocations.Invocations", Stage.BOARDS),
)
