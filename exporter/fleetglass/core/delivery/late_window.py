"""How late a sample a backend takes, learned by writing to a series of no consequence."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.writer import Writer
from fleetglass.core.ledger.outbox import FOREVER
from fleetglass.core.records.clock import MINUTE, SECOND, Millis
from fleetglass.core.signals import exporter_metrics as metrics

# How long an answer stands, and so how soon a changed window is noticed.
MEMORY = MINUTE
# A probe is at least this late, because without a window even that is refused.
LEAST_AGE = 2 * SECOND

TOO_OLD = re.compile(r"too.old|out of bounds|too far in the past")
# Mimir uses these words also for a sample that is too old.
OUT_OF_ORDER = re.compile(r"out.of.order")


class ProbeFailed(Exception):
    def __init__(self, receipt: Receipt) -> None:
        self.receipt = receipt._replace(verdict=Verdict.RETRY)


class Window:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.forget()

    def forget(self) -> None:
        self.learned: Millis = 0
        self._age_taken, self._age_refused = 0, FOREVER

    def takes(self, age: Millis, now: Millis) -> bool:
        if abs(now - self.learned) > MEMORY:
            self.forget()
            self.learned = now
        age = max(age, LEAST_AGE)
        if self._age_taken < age < self._age_refused:
            # Only a series with a newer sample shows whether an older one is refused.
            self._probe(now)
            if self._probe(now - age):
                self._age_taken = age
            else:
                self._age_refused = age
        return age <= self._age_taken

    def opening(self, times: Iterable[Millis], now: Millis) -> Millis:
        """The earliest of some times that is not too late, or FOREVER."""
        ordered = sorted(times)
        if self.takes(now - ordered[0], now):
            return ordered[0]
        if not self.takes(0, now):
            return FOREVER
        late = bisect_left(ordered, True, key=lambda at: self.takes(now - at, now))
        return [*ordered, FOREVER][late]

    def _probe(self, at: Millis) -> bool:
        receipt = self._writer.write({(metrics.PROBE, ()): [(at, 1)]})
        if says(receipt, TOO_OLD, OUT_OF_ORDER):
            return False
        if receipt.verdict is not Verdict.TAKEN:
            raise ProbeFailed(receipt)
        return True


def says(receipt: Receipt, *reasons: re.Pattern[str]) -> bool:
    # Older Prometheus answers a sample beyond its window with 500.
    refused = receipt.verdict in (Verdict.REFUSED, Verdict.FAULT) or receipt.refused > 0
    return refused and any(reason.search(receipt.message) for reason in reasons)
