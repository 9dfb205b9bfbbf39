"""How far each destination has come through the outbox."""

from enum import StrEnum
from typing import NamedTuple

import msgspec

from fleetglass.core.ledger.outbox import Outbox, Period, Place, Stream
from fleetglass.core.records.clock import Millis

_COPIED = {Stream.RECORDS: Stream.COPIED_RECORDS, Stream.AMOUNTS: Stream.COPIED_AMOUNTS}


class Signal(StrEnum):
    TRACES = "traces"
    LOGS = "logs"
    AMOUNTS = "amounts"
    STATE = "state"

    @property
    def streams(self) -> tuple[Stream, ...]:
        return {
            Signal.TRACES: (Stream.RECORDS,),
            Signal.LOGS: (Stream.RECORDS, Stream.LINES),
            Signal.AMOUNTS: (Stream.AMOUNTS,),
            Signal.STATE: (),
        }[self]

    @property
    def copied_streams(self) -> tuple[Stream, ...]:
        return tuple(_COPIED[stream] for stream in self.streams if stream in _COPIED)


class SendQueue(StrEnum):
    """The parts of a delivery, most urgent first. Each is named after its field there."""

    LIVE = "live"
    HISTORY = "history"
    COPIES = "copies"
    HELD = "held"


class QueueRange(NamedTuple):
    """The part of the outbox that a queue has yet to send."""

    streams: tuple[Stream, ...]
    start: Place
    period: Period


class Held(msgspec.Struct, frozen=True):
    """An entry on which the backend fails, set aside so that the rest can pass."""

    place: Place
    # Failures while other entries were being accepted, which show that this one is at fault.
    strikes: int
    sent_before: int


class Takeover(msgspec.Struct, frozen=True):
    """A destination had been sent more than this ledger knew of: it was rebuilt or restored."""

    # The last batch that was sent before, and the hash of the settings behind it.
    last_batch: int
    rules: int
    # From here on, a correction to what those batches held is sent.
    corrections_from: Place | None = None


class Delivery(msgspec.Struct, frozen=True):
    """One signal to one destination.

    The outbox is sent as two queues, divided at `since`, when the destination was added. So history
    can be asked for later, and never delays what is happening now. Sessions that were copied from
    another machine are a third queue. Field names are stored, and must not change.
    """

    destination: str
    signal: Signal
    since: Millis
    # The next place in each queue. History has none until it is asked for.
    live: Place = 0
    history: Place | None = None
    held: tuple[Held, ...] = ()
    # Whether the latest exporter was configured for it.
    active: bool = True
    sent: int = 0
    refused: int = 0
    failures: int = 0
    succeeded: Millis = 0
    # Why the last request has to be tried again, and why the last refusal was made.
    error: str = ""
    refusal: str = ""
    failing_since: Millis = 0
    refused_at: Millis = 0
    # The number of the last batch that was accepted.
    last_batch: int = 0
    # Entries that were left out after a takeover, because the destination had their records.
    repeats: int = 0
    # The next place among copies, and whether the latest exporter was asked to send them.
    copies: Place = 0
    takes_copies: bool = False

    def queues(self) -> dict[SendQueue, QueueRange]:
        streams = self.signal.streams
        queues = {SendQueue.LIVE: QueueRange(streams, self.live, Period(start=self.since))}
        if self.history is not None:
            queues[SendQueue.HISTORY] = QueueRange(streams, self.history, Period(stop=self.since))
        if self.takes_copies:
            queues[SendQueue.COPIES] = QueueRange(self.signal.copied_streams, self.copies, Period())
        return queues

    def backlog(self, outbox: Outbox) -> int:
        return len(self.held) + sum(outbox.remaining(*unsent) for unsent in self.queues().values())

    def unsent_copies(self, outbox: Outbox) -> bool:
        """Whether there are copied sessions that nobody has asked for."""
        copies = self.signal.copied_streams, self.copies, Period()
        return not self.takes_copies and outbox.remaining(*copies) > 0

    def unsent_history(self, outbox: Outbox) -> bool:
        """Whether there is history that nobody has asked for."""
        earlier = Period(stop=self.since)
        return self.history is None and outbox.remaining(self.signal.streams, 0, earlier) > 0
