"""Measures: each is declared once, and gives a counter, a counter of corrections and an amount.

A record's `tally` says what it adds to its totals. An amount shows that for one record, and a
counter the sum over all of them, so the two cannot disagree.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Generic, NamedTuple

from fleetglass.core.ledger.totals import StoredCounter, Sums
from fleetglass.core.records.base import Labels, Record, Totals, V, picker
from fleetglass.core.signals import metric as metrics
from fleetglass.core.signals.metric import MeanOver, Metric, MetricKind, Sample

# Prometheus keeps the label `job` for itself.
_COLUMN_OF_LABEL = {"job_id": "job"}


class Measure(NamedTuple):
    counter: Metric
    amount: Metric


@dataclass(frozen=True, slots=True)
class _Column:
    """How one metric is read from a row of labels and values."""

    metric: Metric
    labels: Callable[[Labels], Labels]
    value: Callable[[Any], int]
    unit: int
    # The place among its labels of one that must not be empty.
    required: int | None
    # Given the ledger's counter, or for an amount the record.
    shows_zero: Callable[[Any], object] | None
    withdrawn: Metric | None = None


class Measures(Generic[V]):
    """Those of one kind of record. `folds` and `withdrawn` apply to all of them."""

    def __init__(self, totals: Totals[V], folds: Labels, withdrawn: str = "") -> None:
        self._totals, self._folds, self._withdrawn = totals, folds, withdrawn
        # By the labels of the ledger's counters that they are read from.
        self._counters: dict[Labels, list[_Column]] = defaultdict(list)
        self._amounts: list[_Column] = []

    def declare(
        self,
        name: str,
        column: str | Sequence[str],
        labels: Labels,
        *,
        counter: str = "",
        amount: str = "",
        withdrawn: str = "",
        withdrawn_name: str = "",
        unit: int = 1,
        net: bool = False,
        spare: bool = True,
        required: str = "",
        zero_counter: Callable[[StoredCounter[V]], object] | None = lambda _: True,
        zero_amount: Callable[[Any], object] | None = None,
        mean_over: MeanOver | None = None,
    ) -> Measure:
        """`counter`, `amount` and `withdrawn` are help texts. A metric without one is left out.

        column: A value of the totals, or several, which the label `kind` then tells apart.
        unit: So many of the column make 1, as milliseconds do a second.
        net: In place of counters, a gauge of what is left after corrections.
        required: A label without which a record does not count.
        zero_counter, zero_amount: Whether a zero is shown, given its counter or its record.
        """
        folds = tuple(label for label in self._folds if label in labels)
        # A copied session's counters are told apart by a label, and its amounts by their stream.
        copied = ("copied",) if "copied" in self._totals.labels else ()
        total = metrics.counter(name, counter, *labels, *copied, folds=folds, spare=spare)
        lost = None
        if net:
            total = metrics.gauge(name, counter, *labels)
        elif withdrawn := withdrawn or self._withdrawn:
            named = withdrawn_name or re.sub(r"(_usd|_seconds)?$", r"_withdrawn\1", name, count=1)
            lost = metrics.counter(named, withdrawn, *total.labels, folds=folds, spare=spare)
        each = replace(
            metrics.amount(name, amount, *labels, folds=folds),
            additive=not mean_over,
            counters=tuple(filter(None, (total, lost))) if counter else (),
            mean_over=mean_over,
        )
        place = labels.index(required) if required else None
        for kind in [column] if isinstance(column, str) else column:
            value = attrgetter(kind)
            if counter:
                by = next(by for by in self._totals.counted if {*by, "kind"} >= {*_columns(total)})
                pick = _labels_of(total, by, kind)
                self._counters[by].append(
                    _Column(total, pick, value, unit, place, zero_counter, lost)
                )
            if amount:
                pick = _labels_of(each, self._totals.labels, kind)
                self._amounts.append(_Column(each, pick, value, unit, place, zero_amount))
        return Measure(total, each)

    def amounts(self, record: Record) -> list[Sample]:
        if not (tally := record.tally()):
            return []
        row, plain = tally
        # `_make` takes twice as long, and this runs for every record.
        values = tuple.__new__(self._totals.values, plain)
        found: list[Sample] = []
        for column in self._amounts:
            value = column.value(values)
            if value or (column.shows_zero and column.shows_zero(record)):
                labels, unit = column.labels(row), column.unit
                if column.required is None or labels[column.required]:
                    found.append((column.metric, labels, value if unit == 1 else value / unit))
        return found

    def samples(
        self, sums: Sums, chosen: Callable[[StoredCounter[V]], bool] | None = None
    ) -> Iterator[Sample]:
        """Of all the ledger's counters, or of those that are chosen."""
        for by, columns in self._counters.items():
            counters = filter(chosen, sums.counters(self._totals, by).values())
            for (metric, labels, unit), value in _add_up(counters, columns).items():
                yield metric, labels, value / unit


def _add_up(
    counters: Iterable[StoredCounter[V]], columns: Sequence[_Column]
) -> Mapping[tuple[Metric, Labels, int], int]:
    """In whole numbers, so that counters which differ in a label that is left out add exactly."""
    found: dict[tuple[Metric, Labels, int], int] = defaultdict(int)
    for counter in counters:
        for column in columns:
            gained, lost = column.value(counter.gained), column.value(counter.lost)
            if not (gained or lost or (column.shows_zero and column.shows_zero(counter))):
                continue
            labels = column.labels(counter.labels)
            if column.required is None or labels[column.required]:
                is_net = column.metric.kind is MetricKind.GAUGE
                found[column.metric, labels, column.unit] += gained - lost if is_net else gained
                if lost and column.withdrawn:
                    found[column.withdrawn, labels, column.unit] += lost
    return found


def _columns(metric: Metric) -> list[str]:
    return [_COLUMN_OF_LABEL.get(label, label) for label in metric.labels]


def _labels_of(metric: Metric, columns: Labels, kind: str) -> Callable[[Labels], Labels]:
    pick = picker(_columns(metric), among=(*columns, "kind"))
    last = (kind,)
    return (lambda row: pick(row + last)) if "kind" in metric.labels else pick
