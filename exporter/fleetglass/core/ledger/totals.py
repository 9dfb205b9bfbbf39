"""Totals, kept as records arrive: by quarter of an hour, and for all time. Never pruned."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import neg, sub
from typing import Any, Generic

import msgspec

from fleetglass.core.ledger.database import Database, as_json
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.base import Labels, Totals, V, picker
from fleetglass.core.records.clock import QUARTER
from fleetglass.core.records.kinds import Change

Values = tuple[int, ...]
Steps = dict[tuple[Labels, int], list[Values]]


class StoredCounter(msgspec.Struct, Generic[V], array_like=True, frozen=True):
    """All-time values in two parts, so that neither ever falls."""

    labels: Labels
    gained: V
    lost: V

    @property
    def net(self) -> V:
        return self.gained._make(map(sub, self.gained, self.lost))


class Sums:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._counters: dict[str, Store[StoredCounter[Any]]] = {}

    def counters(self, totals: Totals[V], by: Labels = ()) -> Store[StoredCounter[V]]:
        """One of its sets of counters; by default the first."""
        name = totals.table if by in ((), totals.counted[0]) else "/".join((totals.table, *by))
        if name not in self._counters:
            # A counter that was stored before a column was added is read with a zero for it.
            kind = StoredCounter[totals.values]  # type: ignore[name-defined]
            self._counters[name] = Store(self._db, name, kind)
        return self._counters[name]

    def add(self, changes: Iterable[Change]) -> None:
        tables: dict[Totals[Any], Steps] = defaultdict(lambda: defaultdict(list))
        for change in changes:
            new, old = change.new, change.old
            if new.totals is None:
                continue
            steps = tables[new.totals]
            if tally := new.tally():
                labels, values = tally
                steps[labels, (new.at or 0) // QUARTER].append(values)
            if old and (tally := old.tally()):
                labels, values = tally
                steps[labels, (old.at or 0) // QUARTER].append(tuple(map(neg, values)))
        for totals, steps in tables.items():
            self.add_to(totals, {bucket: _sum(values) for bucket, values in steps.items()})

    def add_to(self, totals: Totals[Any], sums: dict[tuple[Labels, int], Values]) -> None:
        columns = (*totals.labels, "quarter", *totals.values._fields)
        self._db.change_each(
            f"INSERT INTO {totals.table} ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO UPDATE SET "
            + ", ".join(f"{name} = {name} + excluded.{name}" for name in totals.values._fields),
            [(*labels, quarter, *values) for (labels, quarter), values in sums.items()],
        )
        # Rows are many, so they are first added up by all the labels that any counter has.
        counted = tuple(dict.fromkeys(chain(*totals.counted)))
        rows = ((labels, values) for (labels, _), values in sums.items())
        steps = _added_up(rows, counted, among=totals.labels)
        for by in totals.counted:
            self._count(totals, by, _added_up(steps.items(), by, among=counted))

    def _count(self, totals: Totals[V], by: Labels, steps: dict[Labels, Values]) -> None:
        store = self.counters(totals, by)
        make, updates = totals.values._make, {}
        zero = make(totals.values._field_defaults.values())
        for labels, step in steps.items():
            name = as_json(labels)
            was = store.get(name) or StoredCounter(labels, gained=zero, lost=zero)
            gained = _sum([was.gained, tuple(max(value, 0) for value in step)])
            lost = _sum([was.lost, tuple(max(-value, 0) for value in step)])
            updates[name] = StoredCounter(labels, gained=make(gained), lost=make(lost))
        store.put(updates)


def _added_up(
    rows: Iterable[tuple[Labels, Values]], by: Labels, among: Labels
) -> dict[Labels, Values]:
    kept, parts = picker(by, among), defaultdict(list)
    for labels, values in rows:
        parts[kept(labels)].append(values)
    return {labels: _sum(own) for labels, own in parts.items()}


def _sum(rows: Sequence[Values]) -> Values:
    return rows[0] if len(rows) == 1 else tuple(map(sum, zip(*rows, strict=True)))
