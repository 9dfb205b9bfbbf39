"""Which sources are on this machine, in words."""

from collections.abc import Iterator
from contextlib import suppress

from fleetglass.settings import Settings
from fleetglass.sources.agents_directory import agents_folder, state_root
from fleetglass.sources.base import Memory
from fleetglass.sources.registry import SOURCES, source_class


def sources_found(settings: Settings) -> Iterator[str]:
    """What cannot be looked at is left out here, and reported when it is read."""
    with suppress(OSError):
        agents, state = agents_folder(settings), state_root(settings)
        if agents.is_dir():
            apart = "" if state == agents else f", with state in {state}"
            yield f"agents directory {agents}{apart}"
    for name in SOURCES:
        with suppress(OSError):
            yield from source_class(name)(settings, Memory("", {}, {}, lambda _: {})).describe()
