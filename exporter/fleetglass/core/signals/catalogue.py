"""Every metric. The exposition, the push, the rules and the reference all derive from it."""

from fleetglass.core.alerts import metrics as alert_metrics
from fleetglass.core.signals import exporter_metrics
from fleetglass.core.signals.metric import Metric
from fleetglass.features import modules

METRICS = {
    metric.name: metric
    for module in (*modules("metrics"), alert_metrics, exporter_metrics)
    for value in vars(module).values()
    for metric in (value.values() if isinstance(value, dict) else [value])
    if isinstance(metric, Metric)
}
