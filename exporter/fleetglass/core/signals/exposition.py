"""Counters and gauges as the text that Prometheus scrapes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from fleetglass.core.privacy.content import Level
from fleetglass.core.signals.catalogue import METRICS
from fleetglass.core.signals.labels import label_pairs
from fleetglass.core.signals.metric import Metric, MetricKind, Series


@dataclass
class _Family:
    metric: Metric
    values: dict[tuple[str, ...], float]
    # From the `labels` setting.
    labels: Mapping[str, str]

    def collect(self) -> Iterator[CounterMetricFamily | GaugeMetricFamily]:
        metric = self.metric
        kind = CounterMetricFamily if metric.kind is MetricKind.COUNTER else GaugeMetricFamily
        family = kind(metric.name, metric.help)
        for labels, value in self.values.items():
            shown = {**label_pairs((metric, labels), Level.METADATA), **self.labels}
            family.add_sample(metric.name, shown, value)
        yield family

    @cached_property
    def text(self) -> bytes:
        return generate_latest(self)


class Exposition:
    """Most metrics stay the same from one scrape to the next, and keep their text."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self._labels = labels
        # Replaced whole, so that scrapes need no lock.
        self._last: Mapping[Metric, _Family] = {}

    def of(self, values: Mapping[Series, float]) -> bytes:
        by_metric: dict[Metric, dict[tuple[str, ...], float]] = defaultdict(dict)
        for (metric, labels), value in values.items():
            by_metric[metric][labels] = value
        last, families = self._last, {}
        for metric in filter(by_metric.__contains__, METRICS.values()):
            family = _Family(metric, by_metric[metric], self._labels)
            families[metric] = last[metric] if last.get(metric) == family else family
        self._last = families
        return b"".join(family.text for family in families.values())
