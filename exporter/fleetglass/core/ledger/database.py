"""The SQLite file: opening, migrating and transactions."""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fleetglass.core.errors import Problem
from fleetglass.core.messages import announce

T = TypeVar("T")


MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# How long a reader waits for the writer to create or migrate the file.
SETUP_SECONDS = 3
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """One connection, shared by threads. Only the process that holds the lock file writes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        # Whatever mirrors a table in memory drops its copy through one of these.
        self.on_rollback: list[Callable[[], None]] = []
        self._lock_file = open(path.with_suffix(".lock"), "ab")  # noqa: SIM115 - see `close`
        self.writable = self._take_write_lock()
        # What showed the file to be damaged, once something has.
        self.damage = ""
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        if not self.path.exists():
            self.path.touch(0o600)
        self._db = sqlite3.connect(
            self.path, isolation_level=None, check_same_thread=False, timeout=30
        )
        try:
            self._prepare()
        except sqlite3.DatabaseError as error:
            if not (self.damage and self.writable):
                raise Problem(f"{self.path}: {error}. Check that its disk has room.") from None
            self._set_aside()
            self._open()

    def _take_write_lock(self) -> bool:
        try:
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _prepare(self) -> None:
        deadline = time.monotonic() + SETUP_SECONDS
        while (version := self.rows("PRAGMA user_version")[0][0]) < len(MIGRATIONS):
            if self.writable or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        if version > len(MIGRATIONS):
            raise Problem(f"{self.path} was written by a newer fleetglass. Upgrade this one.")
        if not self.writable:
            if version < len(MIGRATIONS):
                raise Problem(
                    f"Another fleetglass is setting up {self.path}, or is an older version."
                    " Try again, or restart it."
                )
            self._db.execute("PRAGMA query_only = ON")
            return
        self.rows("PRAGMA journal_mode = WAL")
        # Spool files are deleted after a commit, so a commit must survive a power cut.
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA cache_size = -16000")
        self._db.execute("PRAGMA wal_autocheckpoint = 8000")
        self._db.execute("PRAGMA journal_size_limit = 4000000")
        # Stores hold MessagePack, which migrations edit as JSON.
        self._db.create_function("json_of", 1, _json_of)
        self._db.create_function("msgpack_of", 1, _msgpack_of)
        if scripts := ";\n".join(script.read_text() for script in MIGRATIONS[version:]):
            self._db.executescript(
                f"BEGIN; {scripts}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT"
            )

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        """All or nothing, and one view of the file. An inner one joins the outer.

        Unless it is `durable`, it does not wait for the disk, and a power cut may undo it.
        """
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            if not durable:
                self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("BEGIN")
            try:
                yield
                self._db.commit()
            except BaseException:
                self._db.rollback()
                for forget in self.on_rollback:
                    forget()
                raise
            finally:
                if not durable:
                    self._db.execute("PRAGMA synchronous = FULL")

    @property
    def changes(self) -> int:
        """Grows whenever this process writes."""
        return self._db.total_changes

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self._run(lambda: self._db.execute(sql, values).fetchall())

    def change(self, sql: str, *values: object) -> int:
        """Run a statement and say how many rows it changed."""
        return self._run(lambda: self._db.execute(sql, values).rowcount)

    def change_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._run(lambda: self._db.executemany(sql, rows))

    def checkpoint_early(self) -> None:
        """For a command that writes each page about once, and must not wait long to close."""
        self.rows("PRAGMA wal_autocheckpoint = 1000")

    def compact(self) -> None:
        """Write the file afresh, so that nothing deleted is left in it or in its log."""
        self.rows("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def require_sound(self) -> None:
        """Damage may be met by any thread, and must end the work of all."""
        if self.damage:
            raise Problem(f"{self.path} is damaged. Run the command again to have it rebuilt.")

    def close(self) -> None:
        with self._lock, self._lock_file:
            if self.damage and self.writable:
                self._set_aside()
            elif hasattr(self, "_db"):
                self._db.close()

    def _run(self, statement: Callable[[], T]) -> T:
        with self._lock:
            try:
                return statement()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
                    self.damage = str(error)
                raise

    def _set_aside(self) -> None:
        """Never deleted: it may hold the only totals of sources that are gone."""
        aside = self.path.with_name(f"{self.path.name}.damaged-{time.time_ns() // 10**6}")
        # Before closing, which would fold the log into the file and delete it.
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        self._db.close()
        announce(f"The ledger is damaged ({self.damage}), and is kept as {aside}.")
        self.damage = ""


def _json_of(body: bytes) -> str:
    return msgspec.json.encode(msgspec.msgpack.decode(body)).decode()


def _msgpack_of(text: str) -> bytes:
    return msgspec.msgpack.encode(msgspec.json.decode(text))


def as_json(values: Iterable[object]) -> str:
    """Many values as one parameter, for `json_each`."""
    return msgspec.json.encode(list(values)).decode()
