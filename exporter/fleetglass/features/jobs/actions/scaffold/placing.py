"""Putting a file in place without losing what was there."""

import os
import stat
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fleetglass.core.files.fleet_files import Original, numbered
from fleetglass.core.files.private_files import PRIVATE, write_new

EXECUTABLE = 0o700


class FileState(StrEnum):
    MISSING = "missing"
    PRESENT = "present"
    DIFFERS = "differs"
    # A link or a folder, which not even force replaces.
    FOREIGN = "foreign"


class ScaffoldFile(NamedTuple):
    path: Path
    content: bytes
    mode: int = PRIVATE

    @property
    def state(self) -> FileState:
        if not os.path.lexists(self.path):
            return FileState.MISSING
        if self.path.is_symlink() or not self.path.is_file():
            return FileState.FOREIGN
        usable = self.mode != EXECUTABLE or os.access(self.path, os.X_OK)
        return (
            FileState.PRESENT
            if usable and self.path.read_bytes() == self.content
            else FileState.DIFFERS
        )

    def create(self) -> None:
        write_new(self.path, self.content, self.mode)

    def overwrite(self, now: datetime) -> Path:
        """Returns the backup."""
        was = Original.read(self.path)
        backup = back_up(was, now)
        was.replace(self.content, self.mode)
        return backup


def back_up(file: Original, now: datetime) -> Path:
    names = map(file.path.with_name, numbered(f"{file.path.name}.bak-{now:%Y%m%d-%H%M%S}"))
    backup = next(name for name in names if not os.path.lexists(name))
    # A service's file can hold the credentials of a backend.
    write_new(backup, file.content, file.mode & stat.S_IRWXU)
    return backup
