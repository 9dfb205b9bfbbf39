"""Alerts on agents: their health, their logs, and coding agents that wait or were lost."""

from collections.abc import Iterator

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.coding.rules import live
from fleetglass.features.jobs.rules.log_files import MIB, logs
from fleetglass.features.jobs.rules.standings import standings

LOW_HEALTH = AlertKind(
    "low_health",
    Severity.WARNING,
    "agent",
    "An agent's health score is low.",
    "Open its failed runs and look for a cause that they share.",
    "agent",
)
LARGE_LOG = AlertKind(
    "large_log",
    Severity.WARNING,
    "log",
    "A log has grown past the size limit.",
    "Rotate it, or find out what its job keeps printing.",
    "logs",
)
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
    for name, standing in standings(view).items():
        score = standing.health.score
        if score is not None and score < view.settings.low_health_score:
            yield LOW_HEALTH(name, detail=f"{name} scores {score}")
    for log in logs(view).large:
        yield LARGE_LOG(log.name, detail=f"{log.name} is {log.size // MIB:,} MiB")
    for agent, state, since in live.agents(view):
        if kind := _BY_STATE.get(state):
            yield kind(agent.id, since, f"{agent.actor_type} in {agent.project}")
