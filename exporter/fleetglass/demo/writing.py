"""How the demo's parts write files, and date them by the invented moment of the last write."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.settings import private_folder

# Above any system's limit, so that stopping an invented process can signal nothing.
DEAD_PID = 2**31 - 1


def stamp(at: Millis, timespec: str = "seconds") -> str:
    return datetime.fromtimestamp(at / SECOND, UTC).isoformat(timespec=timespec)[:-6] + "Z"


class FileWriter:
    """Writes text or JSON under a folder, at once. A file is dated `at` if that is given."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def save(self, name: str, content: str | dict[str, Any], at: Millis | None = None) -> None:
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        self._write(name, "w", text, at)

    def append(self, name: str, line: str | dict[str, Any], at: Millis) -> None:
        self._write(name, "a", line if isinstance(line, str) else json.dumps(line), at)

    def _write(self, name: str, mode: str, text: str, at: Millis | None) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(text + "\n")
        if at is not None:
            os.utime(path, ns=(at * 1_000_000,) * 2)


class Write(NamedTuple):
    """One that is composed ahead of time, and played when its moment comes."""

    at: Millis
    path: Path
    content: bytes


def play(writes: Iterable[Write]) -> None:
    """Append each to its file, in order of time, and date the file by the last."""
    files: defaultdict[Path, list[Write]] = defaultdict(list)
    for write in sorted(writes, key=lambda write: write.at):
        files[write.path].append(write)
    for folder in {path.parent for path in files}:
        private_folder(folder)
    for path, parts in files.items():
        # A new file appears whole and dated, because the exporter may take it at once.
        draft = path if path.exists() else path.with_suffix(".draft")
        with draft.open("ab") as file:
            file.writelines(part.content for part in parts)
        os.utime(draft, ns=(parts[-1].at * 1_000_000,) * 2)
        draft.rename(path)
