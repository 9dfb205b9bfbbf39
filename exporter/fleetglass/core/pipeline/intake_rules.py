"""What a feature does to its own records on their way into the ledger."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.source import Batch
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyRecord
from fleetglass.core.settings import Settings


class Arrival(msgspec.Struct):
    """A batch, and what is known of when it came."""

    source: str
    batch: Batch[Any]
    now: Millis
    # The batch appeared in the source after this time. To a destination that was added before
    # then, its records are therefore new and not history, however old their dates.
    after: Millis
    # When the source's present folders were last read to their end, if ever.
    last_read: Millis = 0
    # Whether only its usage is to be booked. A full reading will come to the same input again.
    usage_only: bool = False
    # Records that `review` took from the batch. They are neither cleaned nor booked with it.
    set_aside: list[AnyRecord] = []


class Due(msgspec.Struct):
    """Records to book, and their `after`."""

    records: Sequence[AnyRecord] = ()
    after: Millis = 0


class IntakeRules:
    """A feature's `intake` part lists its subclasses in `RULES`. The methods, as called:"""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.settings, self.ledger = settings, ledger

    def start(self, now: Millis) -> None:
        """Once, before anything is read: put right what was booked under other rules."""

    def before_reading(self, caught_up: Collection[str]) -> None:
        """Given the sources that have been read to their end since the start."""

    def review(self, arrival: Arrival) -> None:
        """Change, drop or set aside records, before their text is redacted and cut."""

    def note(self, arrival: Arrival) -> None:
        """In the batch's transaction, before its facts and records are stored."""

    def prepare(self, records: Sequence[AnyRecord]) -> None:
        """Fill in what only the ledger knows, in place, just before they are booked."""

    def date(self, records: Sequence[AnyRecord], moments: list[Millis]) -> None:
        """Change, in place, the moments at which they count as having become known."""

    def revisit(self, records: Sequence[AnyRecord]) -> None:
        """Those of them that were not booked, because they had been and were pruned since."""

    def finish(self, arrival: Arrival) -> Sequence[AnyRecord]:
        """What it set aside, cleaned, to be booked after the rest of the batch."""
        return ()

    def follow_up(self, now: Millis) -> Due | None:
        """Do some of what waits for all sources to be read. None if there is nothing."""
        return None

    def conclude(self, now: Millis) -> Due | None:
        """The same, for what also waits for detail, and for all that is due to be settled."""
        return None
