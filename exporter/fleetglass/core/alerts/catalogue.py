"""The one list of alerts. Each module declares its kinds, and `check` finds those that hold."""

from collections.abc import Iterable, Iterator
from types import ModuleType

from fleetglass.core.alerts import exporter
from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features import modules


def _kinds_in(module: ModuleType) -> Iterator[AlertKind]:
    for value in vars(module).values():
        found = value.values() if isinstance(value, dict) else [value]
        yield from (kind for kind in found if isinstance(kind, AlertKind))


# In the order of their files' names.
_MODULES = sorted(
    (module for module in (exporter, *modules("alerts")) if hasattr(module, "check")),
    key=lambda module: module.__name__.rpartition(".")[2],
)
# Between equal alerts on one subject, the earlier kind wins.
KINDS = {kind.name: kind for module in _MODULES for kind in _kinds_in(module)}

_SEVERITIES = list(Severity)
_ORDER = list(KINDS)


def current(view: View) -> list[Alert]:
    return ranked(alert for module in _MODULES for alert in module.check(view))


def ranked(alerts: Iterable[Alert]) -> list[Alert]:
    """One for each subject and id, the most severe and then the newest; in that order too."""

    def urgency(alert: Alert) -> tuple[int, float]:
        age = float("inf") if alert.since is None else -alert.since
        return _SEVERITIES.index(alert.severity), age

    kept: dict[tuple[str, str, str], Alert] = {}
    for alert in sorted(alerts, key=lambda alert: (urgency(alert), _ORDER.index(alert.kind))):
        kept.setdefault((alert.subject, alert.place, alert.id), alert)
    return sorted(kept.values(), key=lambda alert: (urgency(alert), alert.subject, alert.id))
