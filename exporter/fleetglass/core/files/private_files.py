"""Files that no reader sees half of, and no other user sees at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleetglass.core.settings import private_folder

PRIVATE = 0o600


def write_whole(path: Path, content: bytes, mode: int = PRIVATE) -> None:
    with drafted(path, content, mode) as draft:
        draft.replace(path)


def write_new(path: Path, content: bytes, mode: int = PRIVATE) -> None:
    """Raises FileExistsError rather than take another file's place."""
    with drafted(path, content, mode) as draft:
        os.link(draft, path)


@contextmanager
def drafted(path: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A hidden, complete file beside a path. It is gone when the block ends."""
    handle, name = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".fleetglass-")
    draft = Path(name)
    try:
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        draft.chmod(mode)
        yield draft
    finally:
        draft.unlink(missing_ok=True)
