"""Timestamps for amounts. Prometheus cannot overwrite a sample, so none is ever used twice."""

from collections import defaultdict
from collections.abc import Sequence

from fleetglass.core.ledger.database import Database, as_json
from fleetglass.core.ledger.outbox import Amount
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.clock import SECOND, Millis

_AMONG = "SELECT at FROM slots WHERE series = ? AND at IN (SELECT value FROM json_each(?))"
# Each generation starts this many ms from the last. The golden ratio spreads them most evenly.
_GENERATION_GAP = 382


class SampleSlots:
    def __init__(self, db: Database, generation: Store[int]) -> None:
        self._db = db
        self._generation = generation

    @property
    def generation(self) -> int:
        """How many times the ledger was rebuilt or restored, forgetting the timestamps it used."""
        return self._generation.get("", 0)

    def follow(self, generation: int) -> None:
        self._generation.put({"": max(self.generation, generation + 1)})

    def assign(self, amounts: Sequence[Amount]) -> None:
        """Move each amount whose millisecond its series has used to a free one in that second.

        A whole second is never used: older Prometheus counts a sample on a range's edge in both
        neighbours. Each generation of ledgers starts in its own part of the second.
        """
        first = self._preferred_last(set(range(1, SECOND)))[-1]
        by_series: dict[int, list[Amount]] = defaultdict(list)
        for amount in amounts:
            if amount.at % SECOND == 0:
                amount.at += first
            by_series[amount.series].append(amount)
        for series, own in by_series.items():
            wanted = as_json([amount.at for amount in own])
            taken = {at for (at,) in self._db.rows(_AMONG, series, wanted)}
            free: dict[int, list[Millis]] = {}
            for amount in own:
                while amount.at in taken:
                    amount.at = self._next_free(series, amount.at, free)
                taken.add(amount.at)
            self._db.change(
                "INSERT INTO slots SELECT ?, value FROM json_each(?)",
                series,
                as_json([amount.at for amount in own]),
            )

    def _next_free(self, series: int, wanted: Millis, free: dict[int, list[Millis]]) -> Millis:
        """Stay within the event's second while it has room, so that ranges stay exact."""
        second = wanted - wanted % SECOND
        while True:
            if second not in free:
                rows = self._db.rows(
                    "SELECT at FROM slots WHERE series = ? AND at BETWEEN ? AND ?",
                    series,
                    second,
                    second + SECOND,
                )
                unused = set(range(second + 1, second + SECOND)) - {at for (at,) in rows}
                free[second] = self._preferred_last(unused)
            if free[second]:
                return free[second].pop()
            second += SECOND

    def _preferred_last(self, unused: set[Millis]) -> list[Millis]:
        """The first generation fills a second upwards, and the second from its end downwards."""
        if not self.generation:
            return sorted(unused, reverse=True)
        shift = (self.generation - 1) * _GENERATION_GAP
        return sorted(unused, key=lambda at: (at + shift) % SECOND)

    def prune(self, before: Millis) -> None:
        self._db.change("DELETE FROM slots WHERE at < ?", before)
