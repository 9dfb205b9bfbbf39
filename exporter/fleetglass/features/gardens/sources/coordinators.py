"""Which gardens have a coordinator process."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from fleetglass.core.records.clock import MINUTE, Millis
from fleetglass.features.gardens.records.garden import Coordinator

# A process can become another program, so each is looked at again this often.
RECHECK = MINUTE
# Linux's fixed inode number for the PID namespace in which all processes show.
OUTERMOST_NAMESPACE = 0xEFFFFFFC


class Coordinators:
    """Reading every command line is slow, so those of long-running processes are mostly skipped."""

    def __init__(self) -> None:
        # Each coordinator's garden; None where that cannot be seen.
        self._roots: dict[int, Path | None] = {}
        self._seen_once, self._seen_twice = set[int](), set[int]()
        self._rechecked: Millis = 0
        self._sees_all = False

    def scan(self, now: Millis) -> None:
        pids = set[int]()
        with suppress(OSError):
            pids = set(psutil.pids())
        # Where other users' processes are hidden, the first one is too.
        self._sees_all = 1 in pids
        if not 0 <= now - self._rechecked < RECHECK:
            self._rechecked, self._seen_twice = now, set()
        due, self._roots = (pids - self._seen_twice) | (pids & set(self._roots)), {}
        for pid in due:
            with suppress(psutil.Error, OSError):
                self._examine(psutil.Process(pid))
        # A process first seen between its fork and its exec still bore its parent's name.
        self._seen_once, self._seen_twice = pids, pids & self._seen_once

    def of(self, root: Path) -> tuple[Coordinator, int]:
        roots = list(self._roots.values())
        if count := roots.count(root.resolve()):
            return Coordinator.UP, count
        certain = self._sees_all and None not in roots and not _mounted_from_outside(root)
        return Coordinator.DOWN if certain else Coordinator.UNKNOWN, 0

    def _examine(self, process: psutil.Process) -> None:
        words = process.cmdline()
        if "cycle" in words and any(Path(w).name == "pak2" or "system.cli" in w for w in words):
            root = Path(_root_argument(words))
            try:
                base = root if root.is_absolute() else Path(process.cwd(), root)
                self._roots[process.pid] = base.resolve()
            except psutil.AccessDenied:
                self._roots[process.pid] = None


def _root_argument(words: list[str]) -> str:
    for word, following in zip(words, [*words[1:], "."], strict=True):
        if word == "--root":
            return following
        if word.startswith("--root="):
            return word.removeprefix("--root=")
    return "."


def _mounted_from_outside(root: Path) -> bool:
    """Whether we are in a container, and the garden comes from beyond its processes."""
    with suppress(OSError):
        contained = os.stat("/proc/self/ns/pid").st_ino != OUTERMOST_NAMESPACE
        return contained and root.stat().st_dev != os.stat("/").st_dev
    return False
