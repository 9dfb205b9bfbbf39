"""What all deliveries share: an account in the ledger, and pacing after failures."""

import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from msgspec.structs import replace

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.pace import Pace
from fleetglass.core.delivery.receipt import Receipt
from fleetglass.core.errors import explain, printable
from fleetglass.core.ledger.deliveries import Delivery
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.privacy.redaction import MASK, redact
from fleetglass.core.records.clock import Millis, wall_clock

MAX_MESSAGE_CHARS = 300


class Rest(NamedTuple):
    """How long until the next step, unless there is new work. None is until there is."""

    seconds: float | None
    # Whether all is done that a single export should wait for.
    settled: bool = False


BUSY = Rest(0)


class Errand(ABC):
    def __init__(self, route: Route, ledger: Ledger) -> None:
        self.route = route
        self.ledger = ledger
        # For failures that concern the whole destination.
        self.pace = Pace()
        self._unsaved: dict[str, Any] = {}
        self._step_began = 0.0

    def step(self, now: Millis) -> Rest:
        """Make a request if one is due."""
        if seconds := self.pace.seconds_left:
            return Rest(seconds)
        self._step_began = time.monotonic()
        try:
            # An answer that a full disk kept out of the ledger goes in first, or we would resend.
            self.note()
            rest = self._work(now)
            self.note(error=self.error)
        except Exception as failure:
            self.pace.fail(reason(explain(failure), self.route))
            return BUSY
        return rest

    @abstractmethod
    def _work(self, now: Millis) -> Rest: ...

    @property
    def error(self) -> str:
        return self.pace.error

    @property
    def account(self) -> Delivery:
        return self.ledger.deliveries[self.route.identity]

    def note(self, **changes: Any) -> None:
        self._unsaved |= changes
        was, account = self.account, replace(self.account, **self._unsaved)
        if account.error and not was.error:
            account = replace(account, failing_since=wall_clock())
        if account.refused > was.refused:
            account = replace(account, refused_at=wall_clock())
        self.ledger.deliveries.put({self.route.identity: account})
        self._unsaved = {}

    def failed(self, receipt: Receipt, pace: Pace) -> None:
        error, took = reason(receipt.message, self.route), time.monotonic() - self._step_began
        # Noted first: an export that sees the pace give up reports from the ledger at once.
        self.note(error=error, failures=self.account.failures + 1)
        pace.fail(error, receipt.retry_after, took)


def reason(message: str, route: Route) -> str:
    """The backend's words, which may quote our request, made safe to store and show."""
    for secret in route.endpoint.secrets:
        message = message.replace(secret, MASK)
    words = redact(message[: 10 * MAX_MESSAGE_CHARS]).split()
    return printable(" ".join(words)[:MAX_MESSAGE_CHARS]) or "no reason given"
