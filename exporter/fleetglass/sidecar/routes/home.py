"""The first page: what `top` shows, every agent, and what is still to set up."""

from fastapi import Response

from fleetglass.features.jobs.ledger.runs import RunIndex
from fleetglass.features.jobs.routes.rows import AgentRow
from fleetglass.features.jobs.rules.standings import standings
from fleetglass.sidecar.section import Section, SetupStep, Sidecar
from fleetglass.sidecar.templating import fragment
from fleetglass.top.fleet_snapshot import fleet_snapshot

RECENT_RUNS = 20
_START_GRAFANA = SetupStep("With Docker running, get Grafana's charts and traces.", "fleetglass up")


def section(sidecar: Sidecar) -> Section:
    router = Section("home")

    @router.page("/", "Home", position=10)
    def home_page() -> Response:
        with sidecar.view() as view:
            fleet, runs = fleet_snapshot(view), view.ledger.part(RunIndex)
            agents = [
                (AgentRow.of(name, standing), runs.timings(name, limit=RECENT_RUNS))
                for name, standing in standings(view).items()
            ]
            sending = any(delivery.active for delivery in view.ledger.deliveries.values())
        agents.sort(key=lambda each: (not each[0].running, -(each[0].last_run_ms or 0)))
        steps = [step for each in sidecar.sections for step in each.setup_steps()]
        steps.sort(key=lambda step: step.command)
        if not sending:
            steps.append(_START_GRAFANA)
        return fragment(
            "home.html", fleet=fleet, agents=agents, steps=steps, address=sidecar.address_of
        )

    return router
