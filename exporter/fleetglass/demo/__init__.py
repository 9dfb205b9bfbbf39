"""An invented fleet that keeps moving, written as the files that a real one leaves."""

from pathlib import Path
from typing import Protocol

from fleetglass.core.errors import Problem
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.demo import Coding
from fleetglass.features.forge.demo import Forge
from fleetglass.features.gardens.demo import Garden
from fleetglass.features.jobs.demo import AgentsDirectory
from fleetglass.features.tasks.demo import Tasks
from fleetglass.features.work.demo import Work


class Part(Protocol):
    """The files of one source."""

    def write(self, now: Millis) -> None:
        """Write the history up to now."""

    def advance(self, now: Millis) -> None:
        """Write what has happened since the last call, however long ago that was."""

    def environment(self) -> dict[str, str]:
        """The settings under which the exporter reads these files."""


class Demo:
    """The same seed, zone and moment of writing give the same fleet."""

    def __init__(self, folder: Path, seed: int = 1) -> None:
        self.folder = folder.absolute()
        self.parts: list[Part] = [
            AgentsDirectory(self.folder / "agents", seed),
            Work(self.folder / "agents", seed),
            Garden(self.folder / "orchard", seed),
            Forge(self.folder / "forge", seed),
            Coding(self.folder, seed),
            Tasks(self.folder / "state", seed),
        ]

    def write(self, now: Millis) -> None:
        for path in map(Path, self.environment().values()):
            if path.is_relative_to(self.folder) and path.exists() and any(path.iterdir()):
                raise Problem(f"{path} already holds files. Give the demo an empty folder.")
        for part in self.parts:
            part.write(now)

    def advance(self, now: Millis) -> None:
        for part in self.parts:
            part.advance(now)

    def environment(self) -> dict[str, str]:
        # The demo must never read a real client's folder, even one that it does not fill.
        variables = {
            "FLEETGLASS_MACHINE": "demo",
            "FLEETGLASS_GEMINI_DIR": str(self.folder / "gemini"),
        }
        for part in self.parts:
            variables |= part.environment()
        return variables
