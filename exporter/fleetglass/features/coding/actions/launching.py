"""The coding clients that can be started, and the environment to start them in."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from fleetglass.core.settings import Settings
from fleetglass.features.coding import clients
from fleetglass.features.coding.clients.launcher import Launcher


def launchers() -> list[Launcher]:
    """Installed or not."""
    return [client.load(client.launcher) for client in clients.ALL if client.launcher]


def missing(launchers: Sequence[Launcher]) -> set[str]:
    """Those of their programs that cannot be run."""
    return {name for name in {each.words[0] for each in launchers} if not shutil.which(name)}


def environment(settings: Settings) -> dict[str, str]:
    """Ours, such that a client writes its transcripts where we read them."""
    chosen: dict[str, Path | None] = {"FLEETGLASS_HOME": settings.home}
    for launcher in launchers():
        chosen |= launcher.variables(settings)
    # The span that the exporter was started under has nothing to do with what it starts.
    inherited = {name: value for name, value in os.environ.items() if name != "TRACEPARENT"}
    return inherited | {name: str(path) for name, path in chosen.items() if path}
