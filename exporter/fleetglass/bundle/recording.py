"""Recording rules that derive amounts from counters, for machines that are only scraped.

`increase()` would miss the first event of each series and all that happens between two scrapes
far apart. So each counter's value is recorded as it is booked, and an amount is the difference
from that record.
"""

from typing import Any

from fleetglass.bundle.rules import selected
from fleetglass.core.signals import catalogue, exporter_metrics
from fleetglass.core.signals.metric import Metric, MetricKind

GROUP = "fleetglass-amounts"
# The longest outage of Prometheus whose events are still booked afterwards.
MEMORY = "6h"
# A machine is taken to push for this long after it last pushed an amount.
PUSHING = "1d"

AMOUNTS = [metric for metric in catalogue.METRICS.values() if metric.kind is MetricKind.AMOUNT]
DERIVED = [amount for amount in AMOUNTS if amount.counters]


def document(selector: str) -> dict[str, Any]:
    read = [source for amount in DERIVED for source in amount.counters]
    read += [amount.mean_over.counter for amount in DERIVED if amount.mean_over]
    made = {amount.name: _amount(amount, selector) for amount in DERIVED}
    made |= {
        _booked(metric): _booking(metric, selector)
        for metric in (*read, exporter_metrics.IMPORTING)
    }
    rules = [{"record": name, "expr": expression} for name, expression in made.items()]
    return {"groups": [{"name": GROUP, "rules": rules}]}


def _amount(amount: Metric, selector: str) -> str:
    gain, *losses = (_change(source, selector) for source in amount.counters)
    if amount.mean_over:
        # What ends between two evaluations becomes one sample, its mean.
        counter, matchers = amount.mean_over
        events = _change(counter, selector, *matchers)
        if finer := [label for label in counter.labels if label not in amount.labels]:
            events = f"sum without ({', '.join(finer)}) {events}"
        gain = f"{gain} / ({events} > 0)"
    for loss in losses:
        gain = f"{gain} - ({loss} or 0 * {gain})"
    # Only a push writes the probe, and it brings the exact amounts.
    pushing = f"present_over_time({selected(exporter_metrics.PROBE, selector)}[{PUSHING}])"
    return f"({gain}) != 0 unless on (job, instance) {pushing}"


def _change(metric: Metric, selector: str, *matchers: str) -> str:
    """A new series starts from zero, but a new machine from its totals: those are history."""
    now = _settled(metric, selector, *matchers)
    known = f"0 * {now} and {_same_machine(metric)} {_before(exporter_metrics.IMPORTING, selector)}"
    change = f"{now} - ({_before(metric, selector, *matchers)} or {known})"
    # A counter falls only when its ledger is replaced.
    return f"({change} >= 0)" if metric.kind is MetricKind.COUNTER else f"({change})"


def _booking(metric: Metric, selector: str) -> str:
    """Carried forward while its machine sleeps, for as long as that is a target."""
    return (
        f"({_settled(metric, selector)} or {_before(metric, selector)}) and on (job, instance) up"
    )


def _settled(metric: Metric, selector: str, *matchers: str) -> str:
    imported = f"{selected(exporter_metrics.IMPORTING, selector)} == 0"
    # The machine that a session was copied from has counted it.
    matchers += ('copied=""',) if "copied" in metric.labels else ()
    return f"({selected(metric, selector, *matchers)} and {_same_machine(metric)} {imported})"


def _before(metric: Metric, *matchers: str) -> str:
    series = selected(metric, *matchers).replace(metric.name, _booked(metric), 1)
    # The offset hides this evaluation's own record, in whatever order the rules run.
    return f"last_over_time({series}[{MEMORY}] offset 1ms)"


def _same_machine(metric: Metric) -> str:
    # With other `labels`, every series is new, and so is the machine.
    return f"ignoring ({', '.join(metric.labels)})"


def _booked(metric: Metric) -> str:
    return f"instance:{metric.name.removesuffix('_total')}:booked"
