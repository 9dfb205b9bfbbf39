"""Alerts on Forge agents."""

from collections.abc import Iterator

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.forge.records import ForgeAgent, ForgeState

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
