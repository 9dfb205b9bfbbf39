"""The open alerts of all features."""

from typing import Self

from fastapi import Response
from pydantic import BaseModel

from fleetglass.core.alerts import catalogue as alerts
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.jobs.rules import failures
from fleetglass.sidecar.section import Section, Sidecar
from fleetglass.sidecar.templating import fragment


class AlertRow(BaseModel):
    alert: str
    severity: Severity
    subject: str
    id: str
    place: str | None
    since_ms: int | None
    detail: str
    summary: str
    next_step: str

    @classmethod
    def of(cls, alert: Alert) -> Self:
        kind = alerts.KINDS[alert.kind]
        return cls(
            alert=alert.kind,
            severity=alert.severity,
            subject=alert.subject,
            id=alert.id,
            place=alert.place or None,
            since_ms=alert.since,
            detail=alert.detail,
            summary=kind.summary,
            next_step=kind.next_step,
        )


def section(sidecar: Sidecar) -> Section:
    router = Section("alerts")

    @router.get("/api/alerts")
    def list_alerts() -> list[AlertRow]:
        """The most severe first."""
        with sidecar.view() as view:
            return list(map(AlertRow.of, alerts.current(view)))

    @router.page("/alerts", "Alerts", position=20)
    def alerts_page(alert: str = "", id: str = "") -> Response:
        """The alert that a link names comes first."""
        with sidecar.view() as view:
            rows, failed = list_alerts(), [run.number for run in failures.unacknowledged(view)]
        named = bool(alert or id)
        chosen = [row for row in rows if named and alert in ("", row.alert) and id in ("", row.id)]
        others = [row for row in rows if row not in chosen]
        cleared = named and not chosen
        return fragment(
            "alerts.html",
            chosen=chosen,
            others=others,
            failed=failed,
            cleared=cleared,
            address=sidecar.address_of,
        )

    return router
