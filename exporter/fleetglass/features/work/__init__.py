"""Work items: the queue, the backlog, and handoffs between agents."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (
    Listed("queue", "sources.queue.Queue", Stage.BOARDS),
    Listed("backlog", "sources.backlog.Backlog", Stage.BOARDS),
    Listed("handoffs", "sources.handoffs.Handoffs", Stage.BOARDS),
    Listed("discoveries", "sources.discoveries.Discoveries", Stage.BOARDS),
)
