"""What a kind of alert declares."""

from dataclasses import dataclass

from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.core.records.clock import Millis

# Of each kind, so that one broken job or worker cannot crowd out the rest. Gauges give the totals.
MAX_ALERTS = 50


@dataclass(frozen=True)
class AlertKind:
    name: str
    severity: Severity
    subject: str
    # Plain sentences, the same for every alert of the kind.
    summary: str
    next_step: str
    # The dashboard that shows its cause, by the end of its uid.
    dashboard: str

    def __call__(
        self,
        id: str,
        since: Millis | None = None,
        detail: str = "",
        place: str = "",
        severity: Severity | None = None,
    ) -> Alert:
        return Alert(self.name, severity or self.severity, self.subject, id, since, detail, place)
