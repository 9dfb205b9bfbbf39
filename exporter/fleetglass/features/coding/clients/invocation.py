"""One start of a client within a recorded job. Nothing here writes, locks or signals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path

import psutil

from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.client import Client

# A process may end, or belong to another user, at any moment.
UNAVAILABLE = (psutil.Error, OSError)

# Gives the processes of one client: all on this machine, and the ids of those that are the job's.
Peers = Callable[[], tuple[list[psutil.Process], set[int]]]


@dataclass(eq=False)
class Invocation:
    """A client subclasses it, and imports little: `record` loads it while the client starts."""

    client: Client
    arguments: tuple[str, ...]
    environment: dict[str, str]
    folder: str
    # It had not started yet at this time.
    since: Millis
    # The span that it was started under, if that is in the run's trace.
    span_id: str
    # Those that live, and all that it had. A launcher and the program that it starts are one.
    processes: list[psutil.Process] = field(default_factory=list)
    pids: set[int] = field(default_factory=set)
    sessions: set[str] = field(default_factory=set)
    # When it was found to have ended.
    until: Millis | None = None
    # The file that its JSON goes to, if any, from where that begins.
    redirection: FileIO | None = None
    # Whether a process outside the job could be taken for it, which calls for frequent looks.
    has_rivals: bool = False

    def current_sessions(self, peers: Peers) -> Iterable[str]:
        """The sessions that it is writing now. It is asked many times a second."""
        return ()

    @property
    def prints_json(self) -> bool:
        formats = " ".join(self.values("-o", "--output-format"))
        return self.has("--json", "--experimental-json") or "json" in formats

    @property
    def workplace(self) -> Path:
        return Path(self.folder)

    @property
    def home(self) -> Path:
        """The client's own folder, which holds its sessions or the folders that do."""
        return self.home_in("", f".{self.client.name}")

    def home_in(self, variable: str, name: str) -> Path:
        """The folder that a variable names for it, or else `name` in its user's home."""
        usual = Path(self.environment.get("HOME") or Path.home(), name)
        return Path(self.folder, self.environment.get(variable) or usual)

    def has(self, *words: str) -> bool:
        return any(argument.partition("=")[0] in words for argument in self.arguments)

    def values(self, *options: str) -> list[str]:
        found = []
        for argument, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            name, equals, value = argument.partition("=")
            if name in options:
                found.append(value if equals else following)
        return found
