"""Clearing the live floor."""

from fleetglass.core.files.private_files import write_whole
from fleetglass.core.ledger.view import View
from fleetglass.features.coding.records.live import forgotten_file
from fleetglass.features.coding.rules import live


def forget_offline(view: View) -> int:
    """Returns how many agents go."""
    write_whole(forgotten_file(view.settings), b"%d\n" % view.now)
    return sum(agent.state is live.AgentState.OFFLINE for agent in live.agents(view))
