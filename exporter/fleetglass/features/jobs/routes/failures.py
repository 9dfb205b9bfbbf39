"""Acknowledging failed runs, which clears their alerts."""

from fastapi import Request
from pydantic import Field

from fleetglass.features.jobs.actions.failures import acknowledge
from fleetglass.sidecar.bodies import ActionBody, Done
from fleetglass.sidecar.section import Section, Sidecar


class Seen(ActionBody):
    runs: list[str] = Field(min_length=1, description="Each run's `number`, or its alert's `id`.")


def section(sidecar: Sidecar) -> Section:
    router = Section("alerts")

    @router.post("/api/failures/acknowledge")
    def acknowledge_failures(request: Request, body: Seen) -> Done:
        with sidecar.action(request, "failures.acknowledge", ", ".join(body.runs)) as context:
            acknowledge(context, body.runs)
        return Done()

    return router
