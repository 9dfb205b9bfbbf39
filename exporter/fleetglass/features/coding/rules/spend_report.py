"""Spend by period and by label, in any time zone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import QUARTER, SECOND
from fleetglass.features.coding.clients.unread import UnreadClient
from fleetglass.features.coding.ledger.summaries import Summaries
from fleetglass.features.coding.ledger.usage import Spending
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.records.usage import DOLLAR, Spend
from fleetglass.features.coding.rules.days import period
from fleetglass.features.coding.rules.pull_requests import PullRequests

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(days=day.weekday())).isoformat(),
    "month": lambda day: day.isoformat()[:7],
}
GROUPS = (
    *_PERIODS,
    *("project", "repository", "branch", "pull-request"),
    *("client", "model", "session", "job"),
    *("skill", "mcp-server", "subagent"),
)
FILTERS = ("project", "client", "model")
# The year 9999, after which there are no dates.
_LAST_SECOND = 253_402_300_799

Row = dict[str, str | int | float | None]


class SpendReport(NamedTuple):
    # As rows name them, with `_` for `-`.
    groups: Sequence[str]
    rows: list[Row]
    totals: Row
    unpriced_models: list[str]
    # Why the figures are not whole, if they are not.
    gaps: Sequence[str] = ()
    # These are no gap, since neither waiting nor mending a file would add them.
    unread: Sequence[UnreadClient] = ()
    is_filtered: bool = False


def report(
    ledger: Ledger,
    groups: Sequence[str],
    since: date | None,
    until: date | None,
    zone: tzinfo | None,
    only: Mapping[str, str] | None = None,
) -> SpendReport:
    """Periods are in order of time, and other rows of cost. A week is named by its Monday.

    `only` has values for some of FILTERS, in any case and with `*` for any characters.
    """
    start, stop = period(since, until, zone)
    groups = [group.replace("-", "_") for group in groups]
    like = {name: value for name, value in (only or {}).items() if value}
    spending = ledger.part(Spending)
    columns = [*dict.fromkeys(chain.from_iterable(map(_columns_of, groups)))]
    spent = spending.by(columns, start, stop, like)
    # A column at a time, since there is a row for every quarter of an hour.
    values = defaultdict(tuple, zip(columns, zip(*spent, strict=True), strict=False))
    labels = [_labels(group, values, ledger, zone) for group in groups]
    parts: dict[tuple[str, ...], list[Spend]] = defaultdict(list)
    for names, spend in zip(zip(*labels, strict=True), spent.values(), strict=True):
        parts[names].append(spend)
    sums = {names: Spend.total(spends) for names, spends in parts.items()}
    periods = [index for index, group in enumerate(groups) if group in _PERIODS]
    order = sorted(sums, key=lambda names: ([names[i] for i in periods], -sums[names].cost, names))
    rows = [{**dict(zip(groups, names, strict=True)), **figures(sums[names])} for names in order]
    if "session" in groups:
        titles = ledger.part(Summaries).names(set(values["session"]))
        for row in rows:
            row["title"] = titles[str(row["session"])]
    # Runs have no project, client or model, so a part of their cost cannot be shared among them.
    if groups == ["job"] and not like:
        successes = spending.successes(start, stop)
        for row, (job,) in zip(rows, order, strict=True):
            row["successful_runs"] = count = successes.get(job, 0)
            row["usd_per_success"] = round(sums[job,].cost / count / DOLLAR, 9) if count else None
    total = Spend.total(sums.values())
    by_model = spending.by(["model"], start, stop, like) if total.unpriced else {}
    unpriced = [model for (model,), spend in by_model.items() if spend.unpriced]
    return SpendReport(groups, rows, figures(total), unpriced, is_filtered=bool(like))


def _columns_of(group: str) -> tuple[str, ...]:
    if group == "pull_request":
        return "project", "repository", "branch"
    return ("quarter" if group in _PERIODS else group,)


def _labels(
    group: str, values: Mapping[str, Sequence[Any]], ledger: Ledger, zone: tzinfo | None
) -> Iterable[str]:
    if group in _PERIODS:
        days = (
            datetime.fromtimestamp(q * QUARTER // SECOND, zone).date() for q in values["quarter"]
        )
        return map(cache(_PERIODS[group]), days)
    if group == "pull_request":
        return map(PullRequests(ledger).of, *(values[name] for name in _columns_of(group)))
    return values[group]


def dated_ahead(ledger: Ledger) -> str:
    """In words, the usage that is not counted until its time comes."""
    calls = {
        call.key: call.at or 0 for call in ledger.records.postponed() if isinstance(call, ModelCall)
    }
    if not calls:
        return ""
    last = datetime.fromtimestamp(min(max(calls.values()) // SECOND, _LAST_SECOND), UTC)
    return (
        f"Usage dated ahead of this machine's clock is waiting: {len(calls):,} of the requests,"
        f" until {last:%Y-%m-%d %H:%M} UTC. Check the clock."
    )


def figures(spend: Spend) -> Row:
    sent = spend.usage.context
    return {
        "requests": spend.requests,
        "input_tokens": spend.input,
        "output_tokens": spend.output,
        "cache_read_tokens": spend.cache_read,
        "cache_write_tokens": spend.cache_write,
        "cache_hit_rate": round(spend.cache_read / sent, 4) if sent else None,
        "cache_saved_usd": spend.saved / DOLLAR,
        "itemised_usd": (spend.cost - spend.remainder) / DOLLAR,
        "remainder_usd": spend.remainder / DOLLAR,
        "cost_usd": spend.cost / DOLLAR,
        "unpriced_tokens": spend.unpriced,
    }
