"""How much of a budget is spent, and whether the present rate will exhaust it."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import DAY, HOUR, QUARTER, SECOND, Millis
from fleetglass.features.coding.records.usage import Nanos
from fleetglass.features.tasks.ledger import Covered
from fleetglass.features.tasks.records import Budget, Period

WARNING_SHARE = 0.8
# The rate is the spend over this long. A month is not judged by one busy hour.
RATE_WINDOWS = {"daily": HOUR, "monthly": DAY, "total": DAY}
# A total budget has no end to last until, so it is to last this long.
HORIZON = DAY


class Burn(NamedTuple):
    budget: Budget
    spent: Nanos
    # When the present rate exhausts it, if that is before its period ends.
    runs_out: Millis | None

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget.limit

    @property
    def nearly_spent(self) -> bool:
        return self.spent >= WARNING_SHARE * self.budget.limit


def burns(view: View) -> list[Burn]:
    return [burn(view, budget) for budget in view.facts_from("tasks", Budget)]


def burn(view: View, budget: Budget, unbooked: Nanos = 0) -> Burn:
    """`unbooked` is spend that the ledger has not read yet."""
    start, end = bounds(budget.period, view.now)
    spent = _spent(view, budget, budget.period, start) + unbooked
    window = RATE_WINDOWS[budget.period]
    since = view.now - view.now % QUARTER - window
    lately = _spent(view, budget, window, since) + unbooked
    if lately <= 0 or spent >= budget.limit:
        return Burn(budget, spent, None)
    runs_out = view.now + (budget.limit - spent) * (view.now - since) // lately
    return Burn(budget, spent, runs_out if runs_out < end else None)


def bounds(period: Period, now: Millis) -> tuple[Millis, Millis]:
    """Days and months are local."""
    if period == "total":
        return 0, now + HORIZON
    start = datetime.fromtimestamp(now // SECOND).replace(hour=0, minute=0, second=0)
    end = start + timedelta(days=1)
    if period == "monthly":
        start = start.replace(day=1)
        end = (start + timedelta(days=31)).replace(day=1)
    return int(start.timestamp()) * SECOND, int(end.timestamp()) * SECOND


def _spent(view: View, budget: Budget, span: object, since: Millis) -> Nanos:
    covered = view.ledger.part(Covered)

    def add_up() -> Nanos:
        carried = Counter[int]()
        for session, at, cost in budget.carried:
            carried[session] += cost if at >= since else 0
        if not carried.total():
            return covered.total(budget, since)
        booked = Counter({identity(s): c for s, c in covered.by_session(budget, since).items()})
        # A session that both know counts once, at the higher figure.
        return booked.total() + (carried - booked).total()

    name = Burn, span, budget.project, budget.way, budget.repository
    version = since, view.ledger.outbox.end(), budget.carried, budget.disowned
    return view.ledger.cache.get(name, version, add_up)
