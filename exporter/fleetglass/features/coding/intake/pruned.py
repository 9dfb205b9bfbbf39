"""Records that are read again after they were pruned. They count already, but may say more.

That happens to old history of which `cost` took only the usage, and after an upgrade.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import QUARTER
from fleetglass.features.coding.ledger import usage
from fleetglass.features.coding.ledger.steps import StepLog
from fleetglass.features.coding.ledger.usage import Spending, SpendKey
from fleetglass.features.coding.records.activity import Activity, ModelCall
from fleetglass.features.coding.records.usage import Spend


def revisit(ledger: Ledger, activities: Iterable[Activity]) -> None:
    sessions: dict[str, dict[int, Activity]] = defaultdict(dict)
    for activity in activities:
        own = sessions[activity.session]
        own[activity.key] = own[activity.key].merge(activity) if activity.key in own else activity
    for session, own in sessions.items():
        if rows := ledger.part(Spending).rows(session=session):
            booked = [*_booked_to(rows, own.values())]
            ledger.part(StepLog).add(booked, is_reread=True)
            calls = [call for call in booked if isinstance(call, ModelCall)]
            usage.correct(ledger, _relabelled(rows, calls))


def _booked_to(rows: Iterable[SpendKey], activities: Iterable[Activity]) -> Iterator[Activity]:
    """Without what a fork copied. The session has no usage from that time."""
    slots = {(row.quarter, row.segment) for row in rows}
    began = min(quarter for quarter, _ in slots) * QUARTER
    for each in activities:
        if isinstance(each, ModelCall):
            if ((each.at or 0) // QUARTER, each.segment) in slots:
                yield each
        elif each.ended >= began:
            yield each


def _relabelled(
    rows: dict[SpendKey, Spend], calls: list[ModelCall]
) -> Iterator[tuple[SpendKey, Spend]]:
    """Moves the spend of each call that is not in its own row from one with fewer labels."""
    left = dict(rows)

    def take(row: SpendKey, spend: Spend) -> bool:
        rest = Spend.total([left.get(row, Spend()), -spend])
        parts = rest.requests, rest.cost - rest.remainder, rest.remainder, *rest.usage
        if is_there := min(parts) >= 0:
            left[row] = rest
        return is_there

    tallied = [(SpendKey.of(call), Spend(*tally[1])) for call in calls if (tally := call.tally())]
    for row, spend in [pair for pair in tallied if not take(*pair)]:
        untooled = row._replace(skill="", mcp_server="")
        plainer = untooled, row._replace(branch=""), untooled._replace(branch="", subagent="")
        if source := next((each for each in plainer if take(each, spend)), None):
            yield from ((source, -spend), (row, spend))
