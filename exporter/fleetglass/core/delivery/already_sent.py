"""The records that a destination got from an earlier ledger, or from this one before a restore.

A second reading can differ from the first in time zone, project, price and what hooks added. So its
samples are never taken to repeat the first's, and a record that was sent is left out by its key.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable

from fleetglass.core.delivery.sent_log import SentBatch
from fleetglass.core.ledger.outbox import FOREVER, Amount, Period
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import Change

Entry = Amount | Change


def key_of(entry: Entry) -> int:
    """Zero for a log line, and for an amount that was journalled without its record's key."""
    return entry.key if isinstance(entry, Amount) else entry.new.key


def goes_out(entry: Entry) -> bool:
    """Of a record's versions, only one becomes a span or a log entry."""
    return isinstance(entry, Amount) or entry.became_ready


def time_of(entry: Entry) -> Millis:
    """Its own time, since its moment depends on when a ledger read it."""
    return entry.at if isinstance(entry, Amount) else entry.new.at or entry.moment


def summary(entries: Iterable[Entry]) -> tuple[bytes, Period | None]:
    """The `keys` and the `keyless` period of a batch."""
    keys, times, previous = array("q"), array("q"), 0
    for entry in filter(goes_out, entries):
        if not (key := key_of(entry)):
            times.append(time_of(entry))
        elif key != previous:
            # The amounts of one record lie together.
            keys.append(previous := key)
    return keys.tobytes(), Period(min(times), max(times) + 1) if times else None


class AlreadySent:
    def __init__(self, batches: Iterable[SentBatch]) -> None:
        keys, start, stop = array("q"), FOREVER, -FOREVER
        # The moments of all that the destination was meant to get.
        self._wanted = Period(0, 0)
        for batch in batches:
            keys.frombytes(batch.keys)
            if batch.keyless:
                start, stop = min(start, batch.keyless.start), max(stop, batch.keyless.stop)
            self._wanted = Period(-FOREVER if batch.history else batch.since, batch.number)
        # A set would take ten times the memory.
        self._keys = array("q", sorted(keys))
        self._keyless = Period(start, stop)

    def __contains__(self, entry: Entry) -> bool:
        if key := key_of(entry):
            index = bisect_left(self._keys, key)
            if index < len(self._keys) and self._keys[index] == key:
                return True
            if isinstance(entry, Change):
                return False
        elif isinstance(entry, Amount):
            return self._wanted.start <= entry.moment < self._wanted.stop
        return self._keyless.start <= time_of(entry) < self._keyless.stop
