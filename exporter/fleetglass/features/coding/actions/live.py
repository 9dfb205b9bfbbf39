"""Clearing the live floor."""

from fleetglass.core.files.private_files import write_whole
from fleetglass.core.ledger.access import ActionContext
from fleetglass.features.coding.records.live import forgotten_file
from fleetglass.features.coding.rules import live


def forget_offline(context: ActionContext) -> int:
    """Returns how many agents go."""
    write_whole(forgotten_file(context.settings), b"%d\n" % context.now)
    with context.view() as view:
        return sum(agent.state is live.AgentState.OFFLINE for agent in live.agents(view))
