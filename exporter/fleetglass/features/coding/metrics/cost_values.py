"""Counters for tokens, money and tools."""

from collections import Counter
from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Metric, Sample
from fleetglass.features.coding.ledger.usage import Spend
from fleetglass.features.coding.metrics import cost as metrics
from fleetglass.features.coding.records.activity import DOLLAR, TOOL_TOTALS, USAGE_TOTALS
from fleetglass.features.coding.signals.activity import token_kinds


def samples(view: View) -> Iterator[Sample]:
    """Samples with equal labels are added up under the series cap."""
    sums, unpriced = view.ledger.sums, Counter[str]()
    for counter in sums.counters(USAGE_TOTALS).values():
        labels, gained, lost = counter.labels, Spend(*counter.gained), Spend(*counter.lost)
        project, model, *where = labels
        # A model without a price has cost something unknown, which is not nothing.
        if gained.cost or not gained.unpriced:
            yield from _both(metrics.COST, labels, gained.cost, lost.cost, DOLLAR)
        if gained.remainder:
            yield from _both(metrics.REMAINDER, labels, gained.remainder, lost.remainder, DOLLAR)
        if gained.saved or lost.saved:
            yield from _both(metrics.CACHE_SAVED, labels, gained.saved, lost.saved, DOLLAR)
        yield from _both(metrics.REQUESTS, labels, gained.requests, lost.requests)
        withdrawn = dict(token_kinds(lost.usage))
        for kind, count in token_kinds(gained.usage):
            yield from _both(metrics.TOKENS, (project, model, kind, *where), count, withdrawn[kind])
        if gained.unpriced:
            unpriced[model] += gained.unpriced - lost.unpriced
    for model, tokens in unpriced.items():
        yield metrics.UNPRICED, (model,), tokens
    for counter in sums.counters(USAGE_TOTALS, USAGE_TOTALS.also_counted).values():
        if counter.labels[0]:
            costs = Spend(*counter.gained).cost, Spend(*counter.lost).cost
            yield from _both(metrics.JOB_COST, counter.labels, *costs, DOLLAR)
    for counter in sums.counters(TOOL_TOTALS).values():
        (calls, millis), (lost_calls, lost_millis) = counter.gained, counter.lost
        project, tool, _, *where = counter.labels
        yield from _both(metrics.TOOL_CALLS, counter.labels, calls, lost_calls)
        yield from _both(metrics.TOOL_SECONDS, (project, tool, *where), millis, lost_millis, SECOND)


def _both(
    metric: Metric, labels: tuple[str, ...], gained: int, lost: int, unit: int = 1
) -> Iterator[Sample]:
    yield metric, labels, gained / unit
    if lost:
        yield metrics.WITHDRAWN[metric], labels, lost / unit
