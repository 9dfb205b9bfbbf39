"""The transcript files in some folders."""

import os
from collections.abc import Iterator
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import Millis


class File(NamedTuple):
    path: str
    size: int
    modified_ns: int

    @property
    def modified(self) -> Millis:
        return modified_at(self.modified_ns)


def files_under(places: list[str], endings: tuple[str, ...]) -> Iterator[File]:
    """A place is a file or a folder. Each folder is listed once, however many links lead to it."""
    pending, listed = places.copy(), set()
    while pending:
        place = pending.pop()
        try:
            stat = os.stat(place)
            if S_ISREG(stat.st_mode) and place.endswith(endings):
                yield File(place, stat.st_size, stat.st_mtime_ns)
            elif S_ISDIR(stat.st_mode) and (folder := (stat.st_dev, stat.st_ino)) not in listed:
                listed.add(folder)
                pending += [
                    entry.path
                    for entry in os.scandir(place)
                    if entry.name.endswith(endings) or not entry.is_file(follow_symlinks=False)
                ]
        except (FileNotFoundError, NotADirectoryError):
            # Clients delete old sessions while we look.
            continue
        except OSError:
            # Reading it fails in the same way, which is reported and spares the other files.
            yield File(place, 1, 0)
