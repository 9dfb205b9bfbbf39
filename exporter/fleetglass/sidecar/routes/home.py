"""The first page: what `top` shows, every agent, and what is still to set up."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from fleetglass.core.errors import Problem
from fleetglass.core.ledger.view import View
from fleetglass.features.coding.actions import hooks, live
from fleetglass.features.jobs.actions import runners
from fleetglass.features.jobs.ledger.runs import Runs
from fleetglass.features.jobs.records.agents import Agent
from fleetglass.features.jobs.rules.standings import standings
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import AgentRow
from fleetglass.sidecar.templating import fragment
from fleetglass.top.fleet_snapshot import fleet_snapshot

RECENT_RUNS = 20


class Forgotten(BaseModel):
    agents: int


class Step(NamedTuple):
    reason: str
    command: str


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["live"])

    @router.post("/api/live/forget")
    def forget_offline(request: Request) -> Forgotten:
        """Take the coding agents that are offline off the live floor."""
        with sidecar.action(request, "live.forget", "offline agents") as view:
            return Forgotten(agents=live.forget_offline(view))

    @router.get("/fragments/home", include_in_schema=False)
    def home_page() -> Response:
        with sidecar.view() as view:
            fleet, steps = fleet_snapshot(view), list(_open_steps(view))
            agents = [
                (
                    AgentRow.of(name, standing),
                    view.ledger.part(Runs).timings(name, limit=RECENT_RUNS),
                )
                for name, standing in standings(view).items()
            ]
        agents.sort(key=lambda each: (not each[0].running, -(each[0].last_run_ms or 0)))
        return fragment("home.html", fleet=fleet, agents=agents, steps=steps)

    return Feature(router, (Page("/", "Home", "/fragments/home", listed=True),))


def _open_steps(view: View) -> Iterator[Step]:
    if any(map(_lacks_hook, hooks.settings_files(view.settings, "user"))):
        reason = "Connect Claude Code, to see at once which session needs you."
        yield Step(reason, "fleetglass hooks install")
    if view.facts(Agent) and runners.missing_runner(view, "agent"):
        yield Step("Add runner scripts, to start agents from here.", "fleetglass init --runners")
    if not any(delivery.active for delivery in view.ledger.deliveries.values()):
        yield Step("With Docker running, get Grafana's charts and traces.", "fleetglass up")


def _lacks_hook(settings_file: Path) -> bool:
    # Settings that cannot be read are for `doctor` to explain.
    with suppress(Problem, OSError):
        return settings_file.parent.is_dir() and not hooks.is_installed(settings_file)
    return False
