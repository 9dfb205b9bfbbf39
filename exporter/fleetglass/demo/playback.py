"""Writes that are composed ahead of time, and made when their moment comes."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import private_folder


class Write(NamedTuple):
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
