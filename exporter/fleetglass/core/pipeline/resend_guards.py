"""A guard against resending for each route that carries the outbox, and the log that they share."""

from collections.abc import Sequence

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.resend_guard import ResendGuard
from fleetglass.core.delivery.sent_log import SentLog
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings


class ResendGuards:
    def __init__(
        self, settings: Settings, ledger: Ledger, routes: Sequence[Route], history: bool
    ) -> None:
        """Call `activate_routes` first."""
        self._ledger = ledger
        self._log = SentLog(ledger) if routes else None
        self._guards = {
            route.identity: ResendGuard(route, settings, ledger, self._log)
            for route in routes
            if self._log and route.signal.streams
        }
        for guard in self._guards.values():
            guard.take_over(history)

    def __getitem__(self, route: Route) -> ResendGuard:
        return self._guards[route.identity]

    def caught_up(self) -> None:
        if not any(status.error for status in self._ledger.read_status.values()):
            for guard in self._guards.values():
                guard.caught_up()

    def prune(self, now: Millis) -> None:
        if self._log:
            self._log.prune(now)

    def close(self) -> None:
        if self._log:
            self._log.close()
