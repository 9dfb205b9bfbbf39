"""Agents: how each stands, and starting one."""

from fastapi import APIRouter, Request, Response

from fleetglass.core.errors import NotFound
from fleetglass.core.ledger.view import View
from fleetglass.features.jobs.actions import runners
from fleetglass.features.jobs.ledger import run_search
from fleetglass.features.jobs.rules import schedule
from fleetglass.features.jobs.rules.standings import standings
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import LISTED_RUNS, AgentRow, Done, JobRow, Order, RunRow
from fleetglass.sidecar.templating import fragment


class NamedAgent(Order):
    name: str


def declared(view: View) -> list[str]:
    return [name for name, standing in standings(view).items() if standing.spec.name]


def why_not_run(view: View, kind: runners.Kind) -> str:
    script = runners.missing_runner(view, kind)
    return f"{script} is missing. `fleetglass init --runners` adds it." if script else ""


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["agents"])

    @router.get("/api/agents")
    def list_agents() -> list[AgentRow]:
        """Every agent that is declared, has run or is running."""
        with sidecar.view() as view:
            return [AgentRow.of(name, standing) for name, standing in standings(view).items()]

    @router.post("/api/agents/run")
    def run_agent(request: Request, order: NamedAgent) -> Done:
        """Start an agent through the fleet's `scripts/run-agent.sh`. The id is its log's name."""
        with sidecar.action(request, "agent.run", order.name) as view:
            return Done(id=runners.run_agent(view, order.name))

    @router.get("/fragments/agent", include_in_schema=False)
    def agent_page(name: str) -> Response:
        with sidecar.view() as view:
            if not (standing := standings(view).get(name)):
                raise NotFound(f"There is no agent called {name}. Pick one on the Home page.")
            return fragment(
                "agent.html",
                agent=AgentRow.of(name, standing),
                runs=map(RunRow.of, run_search.newest(view.ledger, LISTED_RUNS, agent=name)),
                jobs=[JobRow.of(job) for job in schedule.standings(view) if job.agent == name],
                missing=why_not_run(view, "agent"),
            )

    return Feature(router, (Page("/agent", "Agent", "/fragments/agent"),))
