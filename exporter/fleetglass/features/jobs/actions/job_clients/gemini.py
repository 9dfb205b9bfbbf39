"""Which sessions a running Gemini CLI is writing.

It names no process in its files, and closes them after each line. So the writer of a transcript is
found by elimination. It is one of the Gemini processes that work in that folder, and not one that
wrote fewer bytes, anywhere, than the transcript grew by in the same time. While a process from
outside the job remains, the session is not the job's.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from math import inf
from pathlib import Path

import msgspec
import psutil

from fleetglass.core.files.documents import UNREADABLE, files_in, read_json
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import SECOND, wall_clock
from fleetglass.features.jobs.actions.job_clients.invocation import Invocation
from fleetglass.features.jobs.actions.job_clients.processes import UNAVAILABLE

HEADER_BYTES = 4096

_SESSION = re.compile(rb'"sessionId":\s*"([\w-]+)"')


class _Registry(msgspec.Struct):
    projects: dict[str, str] = {}


class GeminiSessions:
    def __init__(self, gemini: Invocation) -> None:
        self._gemini = gemini
        # As at the last look: its time, each transcript's size, and the bytes that each process
        # had written just before.
        self._looked = 0
        self._sizes: dict[str, int] = {}
        self._written: dict[int, int | None] = {}
        # The processes that could have written all that a transcript has gained.
        self._suspects: dict[str, set[int]] = {}
        self.has_rivals = False

    def look(self, geminis: Iterable[psutil.Process], of_the_job: set[int]) -> Iterator[str]:
        nearby = [process for process in geminis if self._is_nearby(process)]
        now, before = wall_clock(), _bytes_written(nearby)
        growth = self._growth()
        after = _bytes_written(nearby) if growth else {}
        for path, gained in growth.items():
            able = {pid for pid in {*self._written, *before} if self._most(pid, after) >= gained}
            suspects = self._suspects[path] = self._suspects.get(path, able) & able
            if suspects & self._gemini.pids and suspects <= of_the_job:
                yield from _session_in(path)
        self._looked, self._written = now, before
        self.has_rivals = not before.keys() <= of_the_job

    def _is_nearby(self, process: psutil.Process) -> bool:
        with suppress(*UNAVAILABLE):
            return process.cwd() == self._gemini.folder
        return False

    def _most(self, pid: int, after: dict[int, int | None]) -> float:
        """The most that a process can have written since the last look."""
        return inf if (total := after.get(pid)) is None else total - (self._written.get(pid) or 0)

    def _growth(self) -> dict[str, int]:
        growth = {}
        for file in self._transcripts():
            with suppress(OSError):
                stat, size = file.stat(), self._sizes.get(file.path)
                self._sizes[file.path] = stat.st_size
                is_recent = modified_at(stat.st_mtime_ns) >= self._looked - SECOND
                if self._looked and is_recent and stat.st_size > (size or 0):
                    growth[file.path] = stat.st_size - (size or 0)
        return growth

    def _transcripts(self) -> list[os.DirEntry[str]]:
        home, folder = self._gemini.home, self._gemini.folder
        # Older versions keep no registry.
        name = sha256(os.fsencode(folder)).hexdigest()
        with suppress(*UNREADABLE):
            name = read_json(home / "projects.json", _Registry).projects.get(folder, name)
        with suppress(OSError):
            return files_in(home / "tmp" / name / "chats", ".jsonl", ".json")
        return []


def _bytes_written(processes: Iterable[psutil.Process]) -> dict[int, int | None]:
    """None where the system does not tell, as on macOS."""
    written: dict[int, int | None] = {}
    for process in processes:
        written[process.pid] = None
        with suppress(*UNAVAILABLE, AttributeError):
            written[process.pid] = process.io_counters().write_chars
    return written


def _session_in(path: str) -> Iterator[str]:
    with suppress(OSError), Path(path).open("rb") as file:
        if header := _SESSION.search(file.read(HEADER_BYTES)):
            yield header[1].decode()
