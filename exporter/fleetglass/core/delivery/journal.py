"""Each amount gets its series and time here, once, so that every resend repeats it exactly."""

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import ALL_RECORDS, Amount, Period, Stream
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.clock import RETENTION, Millis
from fleetglass.core.signals import translate
from fleetglass.core.signals.catalogue import METRICS
from fleetglass.core.signals.metric import Series
from fleetglass.core.signals.series_cap import SeriesCap


class Journal:
    def __init__(self, ledger: Ledger, series_cap: int) -> None:
        self._ledger = ledger
        self._series_cap = series_cap
        self._place: Store[int] = ledger.store("journal", int)
        self._series: Store[tuple[str, tuple[str, ...]]] = ledger.store(
            "series", tuple[str, tuple[str, ...]]
        )
        self._recall()
        ledger.db.on_rollback.append(self._recall)

    def series(self, number: int) -> Series:
        name, labels = self._series[str(number)]
        return METRICS[name], labels

    def advance(self, now: Millis) -> bool:
        """Journal one more page of records. False when there was none."""
        outbox = self._ledger.outbox
        for page in outbox.pages(ALL_RECORDS, self._place.get("", 0), Period()):
            if not page:
                continue
            with self._ledger.db.transaction():
                numbers = self._numbers
                amounts = [
                    Amount(
                        change.moment,
                        numbers.get((metric, labels)) or self._number((metric, labels)),
                        at,
                        value,
                        change.new.key,
                        change.old is not None and change.old.ready,
                    )
                    for _, change in page
                    for at, metric, labels, value in translate.amounts(change)
                    if at >= now - RETENTION
                ]
                self._ledger.slots.assign(amounts)
                copied = getattr(page[0][1].new, "copied", False)
                outbox.append(Stream.COPIED_AMOUNTS if copied else Stream.AMOUNTS, amounts)
                self._place.put({"": page[-1][0] + 1})
            return True
        return False

    def _number(self, wanted: Series) -> int:
        metric, labels = series = wanted[0], self._cap.admit(*wanted)
        if series not in self._numbers:
            self._numbers[series] = len(self._numbers) + 1
            self._series.put({str(len(self._numbers)): (metric.name, labels)})
        return self._numbers[series]

    def _recall(self) -> None:
        self._cap = SeriesCap(self._series_cap)
        self._numbers = {self.series(int(number)): int(number) for number in self._series}
        for series in self._numbers:
            self._cap.admit(*series)
