"""What is worth saying aloud: who needs you, who is lost, and whose turn has finished."""

from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import MINUTE
from fleetglass.features.coding import clients
from fleetglass.features.coding.records.live import LEAD
from fleetglass.features.coding.rules import live
from fleetglass.features.coding.rules.live import AgentState, LiveAgent

# How long each stays news, most urgent first.
FRESH = {
    AgentState.NEEDS_YOU: 10 * MINUTE,
    AgentState.LOST: 10 * MINUTE,
    AgentState.FINISHED: 2 * MINUTE,
}
_HAPPENED = {
    AgentState.NEEDS_YOU: "needs you",
    AgentState.LOST: "is lost",
    AgentState.FINISHED: "has finished",
}


def updates(view: View) -> list[LiveAgent]:
    """In the order to say them. One is dropped as soon as its agent has moved on."""
    news = [
        agent
        for agent in live.agents(view)
        if agent.state in FRESH
        and view.now - agent.since < FRESH[agent.state]
        # A subagent's work comes back through its lead.
        and (agent.presence.is_lead or agent.state is not AgentState.FINISHED)
    ]
    return sorted(news, key=lambda agent: (list(FRESH).index(agent.state), agent.since))


def key(agent: LiveAgent) -> str:
    """The same for as long as it is the same news. Without hooks, only its trace tells a turn."""
    presence = agent.presence
    occasion = presence.since or presence.trace_id.hex()
    return f"{identity(f'{presence.id} {agent.state} {occasion} {presence.detail}'):x}"


def headline(agent: LiveAgent) -> str:
    presence = agent.presence
    who = presence.name or presence.actor_type
    if who == LEAD:
        who = presence.client.replace("-", " ") if presence.client in clients.NAMES else "the lead"
    return f"{presence.project}, {who} {_HAPPENED[agent.state]}."
