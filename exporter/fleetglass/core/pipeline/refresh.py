"""The steps that follow reading: alerts are evaluated, and then the state is worked out."""

from fleetglass.core.alerts import open_alerts
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.settings import Settings
from fleetglass.core.signals.state import MetricState

# How soon a state that only time changes, such as an agent going idle, is noticed.
TICK = 5 * SECOND


class Refresher:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.state = MetricState(settings, ledger)
        # As of the last refresh.
        self._changes, self._tick, self._evaluated = -1, 0, False

    def refresh(self, now: Millis, caught_up: bool = True) -> bool:
        """False if neither the ledger nor the time has moved enough to matter.

        Alerts are evaluated only when caught up: after a restart or a sleep, what has not been
        read yet would look like silence.
        """
        state, ledger = self.state, self.state.ledger
        with ledger.db.transaction():
            changed, ticked = ledger.db.changes != self._changes, now // TICK != self._tick
            if not (changed or (caught_up and (ticked or not self._evaluated))):
                return False
            view = View(state.settings, ledger, now)
            if caught_up and ledger.db.writable and not ledger.importing:
                open_alerts.update(view)
            state.update(view)
            changes = ledger.db.changes
        self._changes, self._tick, self._evaluated = changes, now // TICK, caught_up
        for notify in state.on_change:
            notify()
        return True
