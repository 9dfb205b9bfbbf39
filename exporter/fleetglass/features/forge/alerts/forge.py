"""Alerts on Forge agents."""

from collections.abc import Iterator

from fleetglass.fleet.alerts.kind import AlertKind
from fleetglass.fleet.view import View
from fleetglass.records.alerts import Alert, Severity
from fleetglass.records.forge import ForgeAgent, ForgeState

ERRORED = AlertKind(
    "forge_errored",
    Severity.CRITICAL,
    "forge_agent",
    "A Forge agent failed to start, or has died.",
    "Mend what its error names and start it again, or stop it to leave it off.",
    "forge",
)


def check(view: View) -> Iterator[Alert]:
    for agent in view.facts_from("forge", ForgeAgent):
        if agent.state is ForgeState.ERRORED:
            yield ERRORED(agent.id, agent.started, agent.error)
