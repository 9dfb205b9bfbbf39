"""The one list of alerts. Each module declares its kinds, and `check` finds those that hold."""

from collections.abc import Iterable

from fleetglass.fleet.alerts import agents, budgets, exporter, forge, garden, spend, work
from fleetglass.fleet.alerts.kind import DECLARED
from fleetglass.fleet.view import View
from fleetglass.records.alerts import Alert, Severity

KINDS = {kind.name: kind for kind in DECLARED}

_SEVERITIES = list(Severity)
_ORDER = list(KINDS)


def current(view: View) -> list[Alert]:
    checks = (
        agents.check,
        work.check,
        garden.check,
        forge.check,
        spend.check,
        budgets.check,
        exporter.check,
    )
    return ranked(alert for check in checks for alert in check(view))


def ranked(alerts: Iterable[Alert]) -> list[Alert]:
    """One for each subject and id, the most severe and then the newest; in that order too."""

    def urgency(alert: Alert) -> tuple[int, float]:
        age = float("inf") if alert.since is None else -alert.since
        return _SEVERITIES.index(alert.severity), age

    kept: dict[tuple[str, str, str], Alert] = {}
    for alert in sorted(alerts, key=lambda alert: (urgency(alert), _ORDER.index(alert.kind))):
        kept.setdefault((alert.subject, alert.place, alert.id), alert)
    return sorted(kept.values(), key=lambda alert: (urgency(alert), alert.subject, alert.id))
