"""All that the `metrics` modules hold. The exposition, the push and the bundle derive from it.

Such a module may have metrics, a function `samples` that gives the present values of counters and
gauges, and a table `AMOUNTS` of the function that gives the amounts of each kind of record.
"""

from collections.abc import Callable, Iterable
from typing import Any

from fleetglass.core.alerts import metrics as alert_metrics
from fleetglass.core.signals import exporter_metrics
from fleetglass.core.signals.metric import Metric, Sample
from fleetglass.features import modules

_MODULES = [vars(module) for module in (*modules("metrics"), alert_metrics, exporter_metrics)]

METRICS = {
    metric.name: metric
    for module in _MODULES
    for declared in module.values()
    if isinstance(declared, Metric)
    for metric in (*declared.counters, declared)
}
SAMPLERS = [module["samples"] for module in _MODULES if "samples" in module]
AMOUNTS: dict[type, Callable[[Any], Iterable[Sample]]] = {
    kind: amounts for module in _MODULES for kind, amounts in module.get("AMOUNTS", {}).items()
}
