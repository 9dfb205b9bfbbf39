"""Alerts on money."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.core.records.clock import DAY, HOUR, QUARTER, Millis
from fleetglass.features.coding.ledger.usage import Spending
from fleetglass.features.coding.records.activity.model_calls import USAGE_TOTALS
from fleetglass.features.coding.records.usage import DOLLAR, Nanos, Spend

# A usual hour is the median of those with any spend in this period, if there are so many.
USUAL_PERIOD = 14 * DAY
USUAL_HOURS = 6

UNPRICED = AlertKind(
    "unpriced_usage",
    Severity.WARNING,
    "model",
    "A model in use has no price, so spend is understated.",
    "Set its price under `prices` in config.yaml and restart. Past usage is then booked.",
    "cost",
)
SPIKE = AlertKind(
    "spend_spike",
    Severity.CRITICAL,
    "spend",
    "The last hour's spend is far above a usual hour's.",
    "Find the project and session behind it, and stop the session if it is looping.",
    "cost",
)


def check(view: View) -> Iterator[Alert]:
    unpriced = Counter[str]()
    for counter in view.ledger.sums.counters(USAGE_TOTALS).values():
        unpriced[counter.labels[1]] += (
            Spend(*counter.gained).unpriced - Spend(*counter.lost).unpriced
        )
    for model in +unpriced:
        yield UNPRICED(model, detail=f"{model} has no price")
    # This quarter of an hour and the three before it.
    start = view.now - view.now % QUARTER - 3 * QUARTER
    spent = view.ledger.part(Spending).by([], since=start).get((), Spend()).cost
    if spent >= view.settings.spend_spike_min_usd * DOLLAR:
        usual = view.ledger.cache.get(_usual_hour, start, lambda: _usual_hour(view, start))
        if usual and spent > view.settings.spend_spike_factor * usual:
            detail = f"${spent / DOLLAR:,.0f}, against ${usual / DOLLAR:,.2f}"
            yield SPIKE("all", detail=detail, about="All projects")


def _usual_hour(view: View, before: Millis) -> Nanos | None:
    hours = Counter[int]()
    spent = view.ledger.part(Spending).by(["quarter"], before - USUAL_PERIOD, before)
    for (quarter,), spend in spent.items():
        hours[quarter * QUARTER // HOUR] += spend.cost
    return int(median((+hours).values())) if len(+hours) >= USUAL_HOURS else None
