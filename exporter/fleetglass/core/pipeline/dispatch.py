"""One thread for each signal to each destination, so that none waits for another."""

import logging
import threading
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from fleetglass.core.delivery.amounts import AmountSender
from fleetglass.core.delivery.courier import Courier
from fleetglass.core.delivery.destinations import STACK, Route
from fleetglass.core.delivery.errand import Errand, Rest
from fleetglass.core.delivery.journal import Journal
from fleetglass.core.delivery.otlp import OtlpSender
from fleetglass.core.delivery.state_push import StatePush
from fleetglass.core.ledger.deliveries import Delivery, Signal
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.guards import Guards
from fleetglass.core.records.clock import SECOND, Millis, wall_clock
from fleetglass.core.signals.state import State

log = logging.getLogger("fleetglass")

# Sources give whole seconds, so a run that has just ended can look this much older.
ROUNDING = 2 * SECOND


def open_accounts(ledger: Ledger, routes: Sequence[Route], history: bool, now: Millis) -> None:
    """Make these routes the active ones, adding those that are new."""
    accounts = {name: replace(old, active=False) for name, old in ledger.deliveries.items()}
    for route in routes:
        new = Delivery(route.destination, route.signal, since=now - ROUNDING)
        # The bundled stack holds only this machine, so nothing can count twice in it.
        everything = history or route.destination == STACK
        account = replace(accounts.get(route.identity, new), active=True, takes_copies=everything)
        if account.history is None and everything:
            account = replace(account, history=0)
        accounts[route.identity] = account
    ledger.deliveries.put(accounts)


def errand_for(
    route: Route, ledger: Ledger, state: State, journal: Journal, guards: Guards
) -> Errand:
    if route.signal is Signal.STATE:
        return StatePush(route, ledger, state)
    if route.signal is Signal.AMOUNTS:
        return Courier(route, ledger, AmountSender(route, ledger, journal), guards[route])
    return Courier(route, ledger, OtlpSender(route, ledger.machine), guards[route])


class Worker(threading.Thread):
    def __init__(self, errand: Errand, on_progress: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.errand = errand
        self._on_progress = on_progress
        self._stopping = threading.Event()
        self._woken = threading.Event()
        self._lock = threading.Lock()
        self._settled = False
        self._error = ""

    @property
    def done(self) -> bool:
        """Whether a single export has no reason to wait for it."""
        return self._settled or self.errand.pace.hopeless

    def wake(self) -> None:
        with self._lock:
            self._settled = False
            self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            rest = self._step()
            with self._lock:
                self._settled = rest.settled and not self._woken.is_set()
            if not self._stopping.is_set():
                self._woken.wait(rest.seconds)

    def _step(self) -> Rest:
        errand, before = self.errand, self.errand.account
        rest = errand.step(wall_clock())
        # A request that outlasted the stop finds the ledger closed.
        if self._stopping.is_set():
            return rest
        account, where = errand.account, f"{errand.route.signal} to {errand.route.endpoint.address}"
        if errand.error and not self._error:
            log.warning("Cannot send %s yet, and keeping them: %s", where, errand.error)
        elif self._error and not errand.error:
            log.info("Sending %s again.", where)
        if account.refused and not before.refused:
            log.warning("Some %s were refused for good: %s", where, account.refusal)
        if account.repeats and not before.repeats:
            log.warning("Some %s were sent before. `fleetglass doctor` says more.", where)
        self._error = errand.error
        if account != before:
            self._on_progress()
        return rest
