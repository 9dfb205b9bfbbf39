"""Totals, kept as records arrive: by quarter of an hour, and for all time. Never pruned."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import add, itemgetter, neg

import msgspec

from fleetglass.core.ledger.database import Database, as_json
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.base import Totals
from fleetglass.core.records.clock import MINUTE
from fleetglass.core.records.kinds import Change

# Every time zone's midnight falls on a quarter of an hour of UTC.
QUARTER = 15 * MINUTE

Labels = tuple[str, ...]
Values = tuple[int, ...]
Steps = dict[tuple[Labels, int], list[Values]]


class Counter(msgspec.Struct, array_like=True, frozen=True):
    """All-time values in two parts, so that neither ever falls."""

    labels: Labels
    gained: Values
    lost: Values

    @property
    def net(self) -> Values:
        return _sum([self.gained, tuple(map(neg, self.lost))])


class Sums:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._counters: dict[str, Store[Counter]] = {}

    def counters(self, totals: Totals, by: Sequence[str] = ()) -> Store[Counter]:
        """Its first set of counters, or with `by` its second."""
        name = "/".join((totals.table, *by))
        if name not in self._counters:
            self._counters[name] = Store(self._db, name, Counter)
        return self._counters[name]

    def add(self, changes: Iterable[Change]) -> None:
        tables: dict[Totals, Steps] = defaultdict(lambda: defaultdict(list))
        for change in changes:
            new, old = change.new, change.old
            if new.totals is None:
                continue
            steps = tables[new.totals]
            if tally := new.tally():
                steps[tally[0], (new.at or 0) // QUARTER].append(tally[1])
            if old and (tally := old.tally()):
                steps[tally[0], (old.at or 0) // QUARTER].append(tuple(map(neg, tally[1])))
        for totals, steps in tables.items():
            self.add_to(totals, {bucket: _sum(values) for bucket, values in steps.items()})

    def add_to(self, totals: Totals, sums: dict[tuple[Labels, int], Values]) -> None:
        columns = (*totals.labels, "quarter", *totals.values)
        self._db.change_each(
            f"INSERT INTO {totals.table} ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO UPDATE SET "
            + ", ".join(f"{name} = {name} + excluded.{name}" for name in totals.values),
            [(*labels, quarter, *values) for (labels, quarter), values in sums.items()],
        )
        _count(self.counters(totals), itemgetter(slice(totals.counted)), sums)
        if by := totals.also_counted:
            _count(self.counters(totals, by), itemgetter(*map(totals.labels.index, by)), sums)


def _count(
    store: Store[Counter], kept: Callable[[Labels], Labels], sums: dict[tuple[Labels, int], Values]
) -> None:
    by_counter: dict[Labels, list[Values]] = defaultdict(list)
    for (labels, _), values in sums.items():
        by_counter[kept(labels)].append(values)
    updates = {}
    for labels, parts in by_counter.items():
        name, step = as_json(labels), _sum(parts)
        was = store.get(name) or Counter(labels, (0,) * len(step), (0,) * len(step))
        updates[name] = Counter(
            labels,
            tuple(map(add, was.gained, (max(value, 0) for value in step))),
            tuple(map(add, was.lost, (max(-value, 0) for value in step))),
        )
    store.put(updates)


def _sum(rows: Sequence[Values]) -> Values:
    return rows[0] if len(rows) == 1 else tuple(map(sum, zip(*rows, strict=True)))
