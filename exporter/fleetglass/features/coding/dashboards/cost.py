"""Cost: where does the money go, and what will the month come to?"""

from grafana_foundation_sdk.models.dashboard import Dashboard, DashboardLink, Panel

from fleetglass.bundle.dashboards import looks
from fleetglass.bundle.dashboards.links import only_this
from fleetglass.bundle.dashboards.page import Band, Since, band, contributed, page
from fleetglass.bundle.dashboards.panels import running_total, starting, stat
from fleetglass.bundle.dashboards.queries import STEP, THESE_PROJECTS, total, zero_if_reporting
from fleetglass.bundle.dashboards.tables import Column, number, table
from fleetglass.core.signals.metric import Metric
from fleetglass.features.coding.dashboards import floor, spend
from fleetglass.features.coding.dashboards.spend import ALL_PROJECTS, ESTIMATE, NO_SPEND
from fleetglass.features.coding.metrics import cost as m

MONTH = "now/M"
DAY_SECONDS = 86_400
NO_REQUESTS = "No requests"


def build() -> Dashboard:
    return page(
        "Cost",
        "Spend by day, project, model and job. All dollars are list-price estimates.",
        "List-price estimates, not bills",
        _headlines(),
        band(
            spend.over_time("Spend by day", THESE_PROJECTS, step="1d"),
            running_total(
                "Cumulative spend",
                f"Spend since the start of this range. {ESTIMATE}",
                total(m.COST_AMOUNT, THESE_PROJECTS, over=STEP),
                looks.DOLLARS,
                empty=NO_SPEND,
            ),
            height=9,
            widths=(14, 10),
        ),
        band(_by("project", only_this("project", "Cost")), _by("model"), height=9),
        _cache_and_gaps(),
        band(*contributed("on_cost_page"), _unpriced(), height=7, widths=(16, 8)),
        since=Since.MONTH,
        variables=[floor.project_choice()],
    )


def _headlines() -> Band:
    elapsed = "${__range_ms} / 1000"
    # A day after the month's start, it is that month in every time zone.
    days = f"scalar(days_in_month(vector(time() - {elapsed} + {DAY_SECONDS})))"
    projection = stat(
        "Month projection",
        f"The whole month's spend, if it goes on at its average pace so far. {ESTIMATE}",
        f"{_total(m.COST_AMOUNT)} / ({elapsed}) * {DAY_SECONDS} * {days}",
        looks.DOLLARS,
        empty=NO_REQUESTS,
    )
    this_month = f"Spend since the month began. {spend.FOLLOWS_FIXED_RANGE}"
    return band(
        spend.spent("Spend in this range", "Every request, and the remainder.", THESE_PROJECTS),
        spend.today(THESE_PROJECTS),
        starting(MONTH, spend.spent("Spend this month", this_month, THESE_PROJECTS)),
        starting(MONTH, projection),
        height=3,
    )


def _cache_and_gaps() -> Band:
    def tokens(kinds: str) -> str:
        return total(m.TOKENS_AMOUNT, THESE_PROJECTS, f'kind=~"{kinds}"')

    def summed(title: str, about: str, amount: str, shown: looks.Look = looks.DOLLARS) -> Panel:
        return stat(title, about, zero_if_reporting(amount), shown, empty=NO_REQUESTS)

    return band(
        stat(
            "Cache hit rate",
            "The share of all input tokens that was read from the cache.",
            # Hits over hits and misses, in the form that reads each of them once.
            f"1 / (1 + {tokens('input|cache_write')} / ({tokens('cache_read')} or vector(0)))",
            looks.SHARE,
            empty=NO_REQUESTS,
        ),
        summed(
            "Saved by caching",
            f"What cache reads saved, less what cache writes cost extra. {ESTIMATE}",
            _total(m.CACHE_SAVED_AMOUNT),
        ),
        summed(
            "Remainder",
            f"{m.REMAINDER_AMOUNT.help} It is included in spend.",
            _total(m.REMAINDER_AMOUNT),
        ),
        summed(
            "Unpriced tokens",
            f"Tokens of models without a price, which spend leaves out. {ALL_PROJECTS}",
            total(m.UNPRICED_AMOUNT),
            looks.WARNINGS,
        ),
        height=3,
    )


def _by(label: str, link: DashboardLink | None = None) -> Panel:
    names = Column(label.capitalize(), label, width=240, link=link)
    return spend.ranking(f"By {label}", names, _total(m.COST_AMOUNT, label))


def _unpriced() -> Panel:
    return table(
        "Models without a price",
        "Set a price under `prices` in config.yaml and restart; past usage is then booked. "
        + ALL_PROJECTS,
        Column("Model", "model"),
        number("Tokens", f"{total(m.UNPRICED_AMOUNT, by='model')} > 0", looks.WARNINGS, 120),
        sort="-Tokens",
        empty="Every model used in this range has a price.",
    )


def _total(amount: Metric, by: str = "") -> str:
    return total(amount, THESE_PROJECTS, by=by)
