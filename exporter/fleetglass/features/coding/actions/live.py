"""Clearing the live floor."""

from fleetglass.actions.private_files import write_whole
from fleetglass.fleet import live
from fleetglass.fleet.view import View
from fleetglass.sources.acknowledgements import forgetting


def forget_offline(view: View) -> int:
    """Returns how many agents go."""
    write_whole(forgetting(view.settings), b"%d\n" % view.now)
    return sum(agent.state is live.AgentState.OFFLINE for agent in live.agents(view))
