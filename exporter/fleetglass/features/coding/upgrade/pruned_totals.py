"""Recounting usage of which only totals are left, a session's quarter of an hour at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import QUARTER
from fleetglass.features.coding.clients import claude_code
from fleetglass.features.coding.ledger.usage import Spending, SpendKey
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.records.activity.model_calls import COPIED, UNTRANSCRIBED
from fleetglass.features.coding.records.usage import Spend
from fleetglass.features.coding.rules.prices import Prices
from fleetglass.features.coding.upgrade.rereading import UNRECORDED, Rereading

# A session as it was booked, and a quarter of an hour.
Slot = tuple[str, int]


class PrunedTotals:
    def __init__(self, ledger: Ledger, found: Rereading, prices: Prices) -> None:
        self._found, self._prices = found, prices
        self._booked = _without_records(ledger)
        self._recounted: dict[Slot, dict[SpendKey, Spend]] = defaultdict(dict)

    def count(self, calls: Iterable[ModelCall]) -> None:
        """Calls as they are read now. Each keeps the project and job that it was booked to."""
        for call in calls:
            slot = next(filter(self._booked.__contains__, self._slots(call)), None)
            if not slot or call.segment == COPIED:
                continue
            like = max(self._booked[slot], key=lambda row: row.model == call.model)
            call = replace(call, project=like.project, job=like.job)
            call.mode = like.mode if call.mode == UNRECORDED else call.mode
            if tally := self._prices.priced(call).tally():
                rows, bucket = self._recounted[slot], SpendKey.of(call)
                rows[bucket] = Spend.total([rows.get(bucket, Spend()), tally[1]])

    def differences(self) -> Iterator[tuple[SpendKey, Spend]]:
        """Only where no file is gone, as a rollout's presence or the count of requests shows."""
        for (session, quarter), booked in self._booked.items():
            fresh = self._recounted[session, quarter]
            has_rollout = quarter * QUARTER <= self._found.rollouts.get(session, -1)
            if has_rollout or _requests(fresh) == _requests(booked):
                yield from ((bucket, -row) for bucket, row in booked.items())
                yield from fresh.items()

    def _slots(self, call: ModelCall) -> list[Slot]:
        """Where an earlier release may have booked it."""
        if shared := self._found.shared_ids.get(call.key):
            # As one call, at the time of the first, to whichever session it read first.
            quarter = min(shared.first, call.at or 0) // QUARTER
            return [(session, quarter) for session in (call.session, *shared.sessions)]
        session = call.session if call.client == claude_code.NAME else call.actor or call.session
        return [(session, (call.at or 0) // QUARTER)]


def _without_records(ledger: Ledger) -> dict[Slot, dict[SpendKey, Spend]]:
    """The itemised part of the totals that no record stands for any longer."""
    rows = ledger.part(Spending).rows()
    for call in ledger.records.select(lambda record: isinstance(record, ModelCall)):
        assert isinstance(call, ModelCall)
        if (tally := call.tally()) and (bucket := SpendKey.of(call)) in rows:
            rows[bucket] = Spend.total([rows[bucket], -Spend(*tally[1])])
    slots: dict[Slot, dict[SpendKey, Spend]] = defaultdict(dict)
    for bucket, row in rows.items():
        if row.requests and bucket.segment != UNTRANSCRIBED:
            itemised = row._replace(cost=row.cost - row.remainder, remainder=0)
            slots[bucket.session, bucket.quarter][bucket] = itemised
    return dict(slots)


def _requests(rows: dict[SpendKey, Spend]) -> int:
    return sum(row.requests for row in rows.values())
