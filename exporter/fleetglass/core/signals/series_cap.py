"""The cap on series: past it, label values fold into `other`, and totals hold."""

from collections import defaultdict
from collections.abc import Iterable

from fleetglass.core.signals import exporter_metrics as metrics
from fleetglass.core.signals.metric import Metric, MetricKind, Sample, Series

OTHER = "other"
# Labels with a few values of our own. The exporter's health is never left out.
_BOUNDED = frozenset({"source", "destination", "signal", "version"})


class SeriesCap:
    """Series are admitted in the order they come, so none ever changes its labels.

    Labels fold one at a time, and each step has its own allowance. So a flood of job ids leaves
    the counts by agent exact.
    """

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._admitted: dict[tuple[Metric, int], set[tuple[str, ...]]] = defaultdict(set)

    def admit(self, metric: Metric, labels: tuple[str, ...]) -> tuple[str, ...]:
        """The labels under which a series is reported."""
        for label in metric.folds:
            admitted = self._admitted[metric, labels.count(OTHER)]
            if labels in admitted or len(admitted) < self._cap:
                admitted.add(labels)
                break
            # A project takes its repository along.
            folded = {label: OTHER} | ({"repository": ""} if label == "project" else {})
            labels = tuple(map(folded.get, metric.labels, labels))
        return labels


def capped(samples: Iterable[Sample], cap: int) -> dict[Series, float]:
    """Counters fold. Gauges cannot be added up, so those past the cap are left out."""
    by_metric: dict[Metric, list[tuple[tuple[str, ...], float]]] = defaultdict(list)
    for metric, labels, value in samples:
        by_metric[metric].append((labels, value))
    values: dict[Series, float] = {}
    for metric, own in by_metric.items():
        kept, adds = own, metric.kind is MetricKind.COUNTER
        if len(own) > cap and not _BOUNDED.issuperset(metric.labels):
            admission = SeriesCap(cap)
            kept = [(admission.admit(metric, labels), value) for labels, value in own]
            kept = kept if adds else kept[:cap]
            if folded := len(dict(own).keys() - dict(kept).keys()):
                values[metrics.FOLDED, (metric.name,)] = folded
        for labels, value in kept:
            values[metric, labels] = values.get((metric, labels), 0) + value if adds else value
    return values
