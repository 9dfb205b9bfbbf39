"""The present value of every counter and gauge, for the exposition and the push alike."""

from collections.abc import Callable, Mapping
from itertools import chain

from fleetglass.fleet.alerts import book
from fleetglass.fleet.view import View
from fleetglass.ledger.ledger import Ledger
from fleetglass.records.clock import SECOND, Millis
from fleetglass.settings import Settings
from fleetglass.signals import (
    agent_state,
    alerts,
    coding_state,
    exporter_state,
    forge,
    garden_state,
    live_state,
    tasks,
    work_state,
)
from fleetglass.signals.exposition import Exposition
from fleetglass.signals.labels import checked
from fleetglass.signals.metric import Series
from fleetglass.signals.series_cap import capped

# How soon a state that only time changes, such as an agent going idle, is noticed.
TICK = 5 * SECOND

_SECTIONS = (
    agent_state,
    coding_state,
    live_state,
    work_state,
    tasks,
    garden_state,
    forge,
    alerts,
    exporter_state,
)


class State:
    """`refresh` replaces `values` whole, so other threads read it without a lock or a query."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.ledger = ledger
        self.settings = settings
        self._exposition = Exposition(checked(settings.labels))
        # As of the last refresh.
        self._changes, self._tick, self._judged = -1, 0, False
        self.values: Mapping[Series, float] = {}
        # Called in the exporter's loop after each refresh, so they must not block.
        self.on_change: list[Callable[[], None]] = []

    def refresh(self, now: Millis, caught_up: bool = True) -> bool:
        """False if neither the ledger nor the time has moved enough to matter.

        Alerts are judged only when caught up: after a restart or a sleep, what has not been read
        yet would look like silence.
        """
        ledger = self.ledger
        with ledger.db.transaction():
            changed, ticked = ledger.db.changes != self._changes, now // TICK != self._tick
            if not (changed or (caught_up and (ticked or not self._judged))):
                return False
            view = View(self.settings, ledger, now)
            if caught_up and ledger.db.writable and not ledger.importing:
                book.update(view)
            samples = chain.from_iterable(section.samples(view) for section in _SECTIONS)
            self.values = capped(samples, self.settings.series_cap)
            changes = ledger.db.changes
        self._changes, self._tick, self._judged = changes, now // TICK, caught_up
        for notify in self.on_change:
            notify()
        return True

    def exposition(self) -> bytes:
        return self._exposition.of(self.values)
