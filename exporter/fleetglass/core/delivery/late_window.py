"""How late a sample a backend takes, measured by writing to a probe series."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from fleetglass.core.delivery.result import SendResult, SendStatus
from fleetglass.core.delivery.writer import SampleWriter
from fleetglass.core.ledger.outbox import FOREVER
from fleetglass.core.records.clock import MINUTE, SECOND, Millis
from fleetglass.core.signals import exporter_metrics as metrics

# How long a measurement is kept, and so how soon a changed window is noticed.
REMEASURE_AFTER = MINUTE
# A probe is at least this late, because without a window even that is refused.
LEAST_AGE = 2 * SECOND

TOO_OLD = re.compile(r"too.old|out of bounds|too far in the past")
# Mimir uses these words also for a sample that is too old.
OUT_OF_ORDER = re.compile(r"out.of.order")


class ProbeFailed(Exception):
    def __init__(self, result: SendResult) -> None:
        self.result = result._replace(status=SendStatus.RETRY)


class LateWindow:
    def __init__(self, writer: SampleWriter) -> None:
        self._writer = writer
        self.forget()

    def forget(self) -> None:
        self.measured: Millis = 0
        self._age_taken, self._age_refused = 0, FOREVER

    def takes(self, age: Millis, now: Millis) -> bool:
        if abs(now - self.measured) > REMEASURE_AFTER:
            self.forget()
            self.measured = now
        age = max(age, LEAST_AGE)
        if self._age_taken < age < self._age_refused:
            # Only a series with a newer sample shows whether an older one is refused.
            self._probe(now)
            if self._probe(now - age):
                self._age_taken = age
            else:
                self._age_refused = age
        return age <= self._age_taken

    def earliest_accepted(self, times: Iterable[Millis], now: Millis) -> Millis:
        """The earliest of some times that is not too late, or FOREVER."""
        ordered = sorted(times)
        if self.takes(now - ordered[0], now):
            return ordered[0]
        if not self.takes(0, now):
            return FOREVER
        late = bisect_left(ordered, True, key=lambda at: self.takes(now - at, now))
        return [*ordered, FOREVER][late]

    def _probe(self, at: Millis) -> bool:
        result = self._writer.write({(metrics.PROBE, ()): [(at, 1)]})
        if says(result, TOO_OLD, OUT_OF_ORDER):
            return False
        if result.status is not SendStatus.ACCEPTED:
            raise ProbeFailed(result)
        return True


def says(result: SendResult, *reasons: re.Pattern[str]) -> bool:
    # Older Prometheus answers a sample beyond its window with 500.
    refused = result.status in (SendStatus.REFUSED, SendStatus.SERVER_ERROR) or result.refused > 0
    return refused and any(reason.search(result.message) for reason in reasons)
