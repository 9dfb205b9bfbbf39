"""Reading another program's SQLite file without ever locking it.

The fleet's recorder does not wait on a busy database, so even a reader's shared lock would cost it
a row. We take none, and instead throw away whatever was read while the file changed.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

from fleetglass.core.errors import Problem
from fleetglass.core.files.documents import version_of
from fleetglass.core.files.stamps import TIME_STEP_NS

T = TypeVar("T")

# A commit takes milliseconds, or seconds on a busy disk. After this long, its writer has died.
COMMIT_SECONDS = 10
PAUSE_SECONDS = 0.005
# A writer that closes removes the index of its log, and within this time the log itself.
CLOSE_SECONDS = 0.1
# How it fails while a writer is setting up or removing a write-ahead log.
_PASSING = ("SQLITE_CANTOPEN", "SQLITE_READONLY")
_JOURNAL_MAGIC = b"\xd9\xd5\x05\xf9"


def read_unlocked(path: Path, query: Callable[[sqlite3.Connection], T]) -> T:
    deadline = time.monotonic() + COMMIT_SECONDS
    while time.monotonic() < deadline:
        before, index = _version(path), _index(path)
        if not _mid_commit(path):
            try:
                result = _run(path, query, has_index=bool(index))
                # Through its index, SQLite itself keeps a snapshot whole during a checkpoint.
                if (index and index == _index(path)) or _unchanged(path, before):
                    return result
            # SQLite's complaint about a damaged schema may quote bytes that are not text.
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                passing = getattr(error, "sqlite_errorname", "").startswith(_PASSING)
                if not passing and _unchanged(path, before):
                    raise Problem(f"{path}: {error}. Restore it, or move it aside.") from None
        elif _journal_age(path) > COMMIT_SECONDS:
            break
        time.sleep(PAUSE_SECONDS)
    raise Problem(f"{path} has an unfinished write. It is read again once that ends.")


@contextmanager
def with_its_log(path: Path) -> Iterator[Path]:
    """The file itself, or a private copy if rows are in a write-ahead log that has no index.

    That is so after a backup or a move. SQLite can read such a log only by writing beside it.
    """
    if _lacks_index(path):
        time.sleep(CLOSE_SECONDS)
    if not _lacks_index(path):
        yield path
        return
    import shutil
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="fleetglass-") as folder:
        copy, before = Path(folder, "copy.db"), _version(path)
        shutil.copyfile(path, copy)
        shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        # With an empty index, a reader works out its own in memory.
        Path(f"{copy}-shm").touch()
        yield copy if _unchanged(path, before) else path


def settled_version(path: Path) -> int:
    """A number that changes with its rows. Zero while a further write could leave it the same."""
    stats = [path.stat()]
    with suppress(FileNotFoundError):
        stats.append(Path(f"{path}-wal").stat())
    is_recent = any(abs(time.time_ns() - stat.st_mtime_ns) < TIME_STEP_NS for stat in stats)
    return 0 if is_recent else hash(tuple(map(version_of, stats)))


def _lacks_index(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return Path(f"{path}-wal").stat().st_size > 0 and not Path(f"{path}-shm").exists()
    return False


def _run(path: Path, query: Callable[[sqlite3.Connection], T], has_index: bool) -> T:
    # In WAL mode the newest rows are outside the file. There a reader does not block writers,
    # provided that it leaves their shared index alone: rebuilding that would lock them out.
    mode = "mode=ro&readonly_shm=1" if has_index else "immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
        db.text_factory = methodcaller("decode", "utf-8", "replace")
        # So that all its statements see the same rows.
        db.execute("BEGIN")
        return query(db)


def _unchanged(path: Path, before: object) -> bool:
    # In this order, a commit that ends between the two questions is still noticed.
    return not _mid_commit(path) and _version(path) == before


def _version(path: Path) -> tuple[int, int, bytes]:
    """The header holds a counter that every commit raises."""
    stat = path.stat()
    return stat.st_ino, stat.st_mtime_ns, _head(path, 100)


def _index(path: Path) -> tuple[int, int] | None:
    """Which index its write-ahead log has, if it has both."""
    with suppress(FileNotFoundError):
        return Path(f"{path}-shm").stat().st_ino, Path(f"{path}-wal").stat().st_ino
    return None


def _mid_commit(path: Path) -> bool:
    try:
        return _head(Path(f"{path}-journal"), len(_JOURNAL_MAGIC)) == _JOURNAL_MAGIC
    except FileNotFoundError:
        return False


def _journal_age(path: Path) -> float:
    try:
        return time.time() - Path(f"{path}-journal").stat().st_mtime
    except FileNotFoundError:
        return 0


def _head(path: Path, size: int) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(size)
