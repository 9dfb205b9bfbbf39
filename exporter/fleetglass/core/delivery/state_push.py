"""Pushing counters and gauges: what changed at once, and everything at intervals."""

from collections.abc import Mapping

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.errand import BUSY, Errand, Rest, reason
from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.writer import STALE, writer_for
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import MINUTE, SECOND, Millis, wall_clock
from fleetglass.core.signals import exporter_metrics as metrics
from fleetglass.core.signals.labels import is_copied, label_pairs
from fleetglass.core.signals.metric import Kind, Series
from fleetglass.core.signals.state import State

INTERVAL = 15 * SECOND
MAX_SERIES = 5000
# A refused series is left out this long, so that the search for it is not repeated every round.
SHUNNED_FOR = 5 * MINUTE
# A push that changes nothing is noted at most this often, to leave an idle disk alone.
FRESHNESS = MINUTE
# These change with every push or reading, so pushing each change would never end.
_RESTLESS = {
    metrics.DELIVERY_SUCCEEDED,
    metrics.DELIVERY_FAILURES,
    metrics.DELIVERY_REFUSED,
    metrics.SOURCE_READ,
}


class StatePush(Errand):
    def __init__(self, route: Route, ledger: Ledger, state: State) -> None:
        super().__init__(route, ledger)
        self._writer = writer_for(route, ledger.machine)
        self._state = state
        self._size = MAX_SERIES
        # The state as last seen, and as it is sent.
        self._seen: Mapping[Series, float] = {}
        self._values: dict[Series, float] = {}
        self._pushed: dict[Series, float] = {}
        self._owed: set[Series] = set()
        self._shunned: dict[Series, Millis] = {}
        self._round_began: Millis = 0
        self._stamp: Millis = 0
        # No earlier than the last counters that any exporter sent.
        noted, now = self.account.succeeded, wall_clock()
        self._counted = now if now >= noted else noted + FRESHNESS

    def _work(self, now: Millis) -> Rest:
        if (latest := self._state.values) is not self._seen:
            self._seen, takes_copies = latest, self.account.takes_copies
            self._values = {
                self._as_sent(series) if series[0].private else series: value
                for series, value in latest.items()
                if not (self.route.lean and series[0].spare)
                if takes_copies or not is_copied(series)
            }
        values = self._values
        if not 0 <= now - self._round_began < INTERVAL:
            self._round_began, self._owed = now, set(values)
            self._shunned = {
                s: at for s, at in self._shunned.items() if abs(now - at) < SHUNNED_FOR
            }
        if not (due := self._due(values)[: self._size]):
            self.pace.reset()
            return Rest((self._round_began + INTERVAL - now) / SECOND, settled=True)
        # A series takes one value a millisecond, also when the clock is set back a little.
        self._stamp = max(now, self._stamp + 1) if self._stamp < now + INTERVAL else now
        # However far it is set back, a higher count before a lower one would read as a reset.
        counted = max(self._stamp, self._counted + 1)
        receipt = self._writer.write(
            {
                s: [(counted if s[0].kind is Kind.COUNTER else self._stamp, values.get(s, STALE))]
                for s in due
            }
        )
        if receipt.verdict is Verdict.TAKEN:
            self._counted = counted
            self._settle(due, values, now)
            if receipt.refused:
                self._count_refused(receipt.refused, receipt)
        elif receipt.verdict not in (Verdict.TOO_LARGE, Verdict.REFUSED):
            self.failed(receipt, self.pace)
        elif len(due) > 1:
            self._size = len(due) // 2
        else:
            self._judge(due[0], receipt, now)
        return BUSY

    def _as_sent(self, series: Series) -> Series:
        """Series that differ only in what is withheld or cut are one, which must not be ended."""
        metric, shown = series[0], label_pairs(series, self.route.level)
        return metric, tuple(shown.get(name, "") for name in metric.labels)

    def _due(self, values: Mapping[Series, float]) -> list[Series]:
        if not self._owed and values == self._pushed:
            return []
        ended = [series for series in self._pushed if series not in values]
        current = [
            series
            for series, value in values.items()
            if series in self._owed
            or series not in self._pushed
            or (self._pushed[series] != value and series[0] not in _RESTLESS)
        ]
        return [series for series in ended + current if series not in self._shunned]

    def _settle(self, due: list[Series], values: Mapping[Series, float], now: Millis) -> None:
        self._size = min(self._size * 3 // 2 + 1, MAX_SERIES)
        self._owed.difference_update(due)
        for series in due:
            if series in values:
                self._pushed[series] = values[series]
            else:
                del self._pushed[series]
        self.pace.reset()
        if self.account.error or abs(now - self.account.succeeded) >= FRESHNESS:
            self.note(error="", succeeded=self._counted)

    def _judge(self, series: Series, receipt: Receipt, now: Millis) -> None:
        """Blame a lone series only if the backend takes another."""
        probe = self._writer.write({(metrics.PROBE, ()): [(self._stamp, 1)]})
        if probe.verdict is not Verdict.TAKEN:
            self.failed(receipt, self.pace)
            return
        self._shunned[series] = now
        self._count_refused(1, receipt)

    def _count_refused(self, count: int, receipt: Receipt) -> None:
        self.note(refused=self.account.refused + count, refusal=reason(receipt.message, self.route))
