"""Open alerts, and acknowledging failed runs."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from fleetglass.core.alerts import catalogue as alerts
from fleetglass.features.jobs.actions.failures import acknowledge
from fleetglass.features.jobs.rules import failures
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import AlertRow, Done, Order
from fleetglass.sidecar.templating import fragment


class Seen(Order):
    runs: list[str] = Field(min_length=1, description="Each run's `number`, or its alert's `id`.")


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["alerts"])

    @router.get("/api/alerts")
    def list_alerts() -> list[AlertRow]:
        """The most severe first."""
        with sidecar.view() as view:
            return list(map(AlertRow.of, alerts.current(view)))

    @router.post("/api/failures/acknowledge")
    def acknowledge_failures(request: Request, order: Seen) -> Done:
        with sidecar.action(request, "failures.acknowledge", ", ".join(order.runs)) as view:
            acknowledge(view, order.runs)
        return Done()

    @router.get("/fragments/alerts", include_in_schema=False)
    def alerts_page(alert: str = "", id: str = "") -> Response:
        """The alert that a link names comes first."""
        with sidecar.view() as view:
            rows, failed = list_alerts(), [run.number for run in failures.unacknowledged(view)]
        named = bool(alert or id)
        chosen = [row for row in rows if named and alert in ("", row.alert) and id in ("", row.id)]
        others = [row for row in rows if row not in chosen]
        cleared = named and not chosen
        return fragment("alerts.html", chosen=chosen, others=others, failed=failed, cleared=cleared)

    return Feature(router, (Page("/alerts", "Alerts", "/fragments/alerts", listed=True),))
