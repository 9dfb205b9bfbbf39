"""Alerts on coding agents that wait for an answer or were lost."""

from collections.abc import Iterator

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.coding.rules import live

NEEDS_YOU = AlertKind(
    "agent_needs_you",
    Severity.WARNING,
    "coding_agent",
    "A coding agent is waiting for your answer.",
    "Go to its terminal and answer the prompt.",
    "live",
)
LOST = AlertKind(
    "agent_lost",
    Severity.WARNING,
    "coding_agent",
    "A coding agent stopped in the middle of its work.",
    "See what it last did, and resume its session if the work is unfinished.",
    "live",
)
_BY_STATE = {live.AgentState.NEEDS_YOU: NEEDS_YOU, live.AgentState.LOST: LOST}


def check(view: View) -> Iterator[Alert]:
    for agent, state, since in live.agents(view):
        if kind := _BY_STATE.get(state):
            yield kind(agent.id, since, f"{agent.actor_type} in {agent.project}")
