"""Forge agents. Their tokens, costs and tool calls are among the coding agents', by `project`."""

from collections import Counter
from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Sample, amount, gauge
from fleetglass.features.forge.records import ForgeAgent, ForgeEvent, ForgeState

FORGE_AGENTS = gauge("forge_agents", "Forge agents in each state.", "state", spare=True)
FORGE_AGENT = gauge(
    "forge_agent_started_timestamp_seconds",
    "A row for each Forge agent, whose id is `project`: when it was started, or 0.",
    "project",
    "workspace",
    "model",
    "state",
    "error",
    private=("error",),
)
FORGE_EVENTS_AMOUNT = amount(
    "forge_events",
    "1 for each `egress_blocked`, `guardrail_check` and `llm_call_failed`.",
    "project",
    "event",
    "decision",
    folds=("decision", "project"),
)


def samples(view: View) -> Iterator[Sample]:
    agents = view.facts_from("forge", ForgeAgent)
    counts = Counter(agent.state for agent in agents)
    for state in ForgeState if agents else ():
        yield FORGE_AGENTS, (state,), counts[state]
    for agent in agents:
        row = agent.id, agent.workspace, agent.model, agent.state, agent.error
        yield FORGE_AGENT, row, agent.started / SECOND


def event_amounts(event: ForgeEvent) -> Iterator[Sample]:
    yield FORGE_EVENTS_AMOUNT, (event.agent, event.event, event.decision), 1


AMOUNTS = {ForgeEvent: event_amounts}
