"""The starts of clients within a job."""

import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from fleetglass.core.records.clock import Millis, wall_clock
from fleetglass.core.records.traceparent import caller_of
from fleetglass.features.coding.clients import Client
from fleetglass.features.jobs.actions.job_clients.processes import (
    UNAVAILABLE,
    ClientProcess,
    Processes,
)

# A script may print a client's account after others have run. So many are remembered for that.
MAX_ENDED = 1000
STDOUT = 1

_HOMES = {
    Client.CLAUDE_CODE: ("CLAUDE_CONFIG_DIR", ".claude"),
    Client.CODEX: ("CODEX_HOME", ".codex"),
    Client.GEMINI_CLI: ("GEMINI_CLI_HOME", ".gemini"),
}


@dataclass(eq=False)
class Invocation:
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
    # Where its JSON goes to a file: the path, and how much of the file was there before.
    redirection: tuple[str, int] | None = None

    @property
    def prints_json(self) -> bool:
        formats = " ".join(self.values("-o", "--output-format"))
        return self.has("--json", "--experimental-json") or "json" in formats

    @property
    def workplace(self) -> Path:
        chosen = self.values("-C", "--cd") if self.client is Client.CODEX else []
        return Path(os.path.normpath(Path(self.folder, *chosen[-1:])))

    @property
    def home(self) -> Path:
        """The client's own folder."""
        variable, name = _HOMES[self.client]
        chosen = self.environment.get(variable)
        if chosen and self.client is not Client.GEMINI_CLI:
            return Path(self.folder, chosen)
        # Gemini CLI's variable stands in for the user's home folder.
        return Path(self.folder, chosen or self.environment.get("HOME") or Path.home(), name)

    def has(self, *words: str) -> bool:
        return any(argument.partition("=")[0] in words for argument in self.arguments)

    def values(self, *options: str) -> list[str]:
        found = []
        for argument, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            name, equals, value = argument.partition("=")
            if name in options:
                found.append(value if equals else following)
        return found


class Invocations:
    def __init__(self, processes: Processes, stem: Path, began: Millis) -> None:
        """`stem` is that of the run's files in the spool."""
        self._processes, self._stem = processes, stem
        self._by_pid: dict[int, Invocation] = {}
        self._looked = self.latest_start = began
        self.running: list[Invocation] = []
        self.ended = deque[Invocation](maxlen=MAX_ENDED)

    def find(self) -> None:
        """Those that have ended stay in `running`, without processes, for a last look."""
        since, self._looked = self._looked, wall_clock()
        known, self._by_pid = self._by_pid, {}
        self._processes.refresh()
        for invocation in self.running:
            invocation.processes.clear()
        for found in self._processes.of_the_job():
            pid = found.process.pid
            kin = filter(None, (known.get(pid), self._by_pid.get(found.parent)))
            same = (each for each in kin if each.arguments == found.arguments)
            with suppress(*UNAVAILABLE):
                if own := next(same, None) or self._admit(found, since):
                    self._by_pid[pid] = own
                    own.processes.append(found.process)
                    own.pids.add(pid)
                    own.folder = found.process.cwd() or own.folder

    def retire(self) -> None:
        for invocation in [each for each in self.running if not each.processes]:
            invocation.until = wall_clock() + 1
            self.running.remove(invocation)
            self.ended.append(invocation)

    def _admit(self, found: ClientProcess, since: Millis) -> Invocation | None:
        environment = found.process.environ()
        caller = caller_of(environment.get("TRACEPARENT", ""))
        trace, span_id = caller[:16].hex(), caller[16:].hex()
        if trace != self._stem.name:
            # A `record` within the job has the client for its own.
            if trace and self._stem.with_name(f"{trace}.start").exists():
                return None
            span_id = ""
        folder = found.process.cwd()
        invocation = Invocation(found.client, found.arguments, environment, folder, since, span_id)
        if invocation.prints_json:
            invocation.redirection = _redirection(found.process)
        self.running.append(invocation)
        self.latest_start = self._looked
        return invocation


def _redirection(process: psutil.Process) -> tuple[str, int] | None:
    with suppress(*UNAVAILABLE):
        for file in process.open_files():
            if file.fd == STDOUT:
                return file.path, Path(file.path).stat().st_size
    return None
