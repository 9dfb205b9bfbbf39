"""Sessions that were copied here from another machine, which has sent them already."""

from collections.abc import Iterable

from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import HOUR, Millis
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.records.activity import Activity
from fleetglass.features.coding.records.sessions import ClientTotal

# A client writes each line within moments. This also allows for a container's clock.
LATE = HOUR


def note_copies(sessions: Sessions, records: Iterable[Record], last_read: Millis) -> None:
    """A session is a copy if it was active well before the last reading, which did not find it."""
    until: dict[str, Millis] = {}
    for record in records:
        if (
            isinstance(record, Activity | ClientTotal)
            and (end := record.end or 0) < last_read - LATE
        ):
            until[record.session] = max(end, until.get(record.session, 0))
    if until:
        # A copy that is brought up to date stays one.
        own = sessions.known(until).difference(sessions.copies(until))
        sessions.note_copies({name: end for name, end in until.items() if name not in own})
