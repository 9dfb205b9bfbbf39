"""The latest messages between coding agents."""

from dataclasses import dataclass, field
from heapq import nlargest

from fleetglass.core.ledger.outbox import Period, Place, Stream
from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import HOUR, Millis
from fleetglass.features.coding.records.events import AgentMessage

# No index holds messages, so every record of this period is read once.
MAX_HOURS = 7 * 24
MAX_MESSAGES = 500


@dataclass
class _Messages:
    """What has been read of the outbox so far."""

    reached: Place = 0
    newest: list[tuple[Millis, AgentMessage]] = field(default_factory=list)


def latest(view: View, since: Millis) -> list[tuple[Millis, AgentMessage]]:
    """With their times, newest first. Call it within a transaction of the ledger."""
    found, outbox = view.ledger.cache.get(_Messages, None, _Messages), view.ledger.outbox
    pages = outbox.pages([Stream.RECORDS], found.reached, Period(view.now - MAX_HOURS * HOUR))
    arrived = [
        (change.moment, change.new)
        for page in pages
        for _, change in page
        if isinstance(change.new, AgentMessage) and not change.old
    ]
    found.newest = nlargest(MAX_MESSAGES, found.newest + arrived, key=lambda each: each[0])
    found.reached = outbox.end()
    return [(at, message) for at, message in found.newest if at >= since]
