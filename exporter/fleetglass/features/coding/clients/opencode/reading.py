"""Reading what is new in one database."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fleetglass.core.files.foreign_sqlite import settled_version, with_its_log
from fleetglass.core.pipeline.source import Batch, Memory
from fleetglass.core.records.flaws import Flaw
from fleetglass.features.coding.clients.opencode.changes import Changes, changes_in
from fleetglass.features.coding.clients.opencode.database import Database, look_at
from fleetglass.features.coding.clients.opencode.formats import is_readable, why_unread
from fleetglass.features.coding.clients.opencode.positions import (
    DatabasePosition,
    Position,
    SessionPosition,
)
from fleetglass.features.coding.clients.opencode.session import Reading
from fleetglass.features.coding.clients.opencode.snapshots import read_snapshots, tasks_for
from fleetglass.features.coding.sources.transcripts.thread import Options

# Large batches write far fewer pages.
SNAPSHOTS_PER_BATCH = 4


def name_of(path: Path) -> str:
    """A file's name need not be UTF-8."""
    return str(path).encode(errors="replace").decode()


class DatabaseReader:
    def __init__(
        self, path: Path, memory: Memory[Position], options: Options, adds_subagent_cost: bool
    ) -> None:
        self._path, self._file, self._memory = path, name_of(path), memory
        self._reading, self._options = Reading(self._file, adds_subagent_cost), options

    def read(self, is_rescan: bool) -> Iterator[Batch[Position]]:
        stored, version = self._memory.positions.get(self._file), settled_version(self._path)
        was = stored if isinstance(stored, DatabasePosition) else DatabasePosition()
        if version and version == was.version and self._file not in self._memory.facts:
            return
        with with_its_log(self._path) as path:
            changes, last = look_at(path, partial(self._survey, was, is_rescan))
            yield from self._batches(path, was, changes)
        last.positions[self._file] = replace(changes.position, version=version)
        yield last

    def _batches(
        self, path: Path, was: DatabasePosition, changes: Changes
    ) -> Iterator[Batch[Position]]:
        tasks, awaited = tasks_for(changes, self._position_of), was.unfinished
        snapshots = read_snapshots(path, self._reading, self._options, tasks)
        batch = Batch[Position]()
        try:
            for done, (found, progress) in enumerate(snapshots, 1):
                changes.position.unfinished.update(progress.unfinished)
                # Should we be stopped on the way, the next reading still looks at these.
                awaited = progress.unfinished | awaited
                batch.records += found.records
                batch.facts |= found.facts
                batch.positions.update(progress.positions)
                batch.positions[self._file] = replace(was, version=0, unfinished=awaited)
                batch.progress = share = done / len(tasks)
                if progress.copied_turns or done == len(tasks) or done % SNAPSHOTS_PER_BATCH == 0:
                    yield batch
                    batch = Batch()
                if turns := progress.copied_turns:
                    known = self._memory.find(turn.key for turn in turns)
                    # Of two forks of a session that is gone, the older has its turns.
                    new = {turn.key: turn for turn in reversed(turns) if turn.key not in known}
                    yield Batch(records=list(new.values()), progress=share)
        except Exception:
            # What came before a damaged part still counts.
            yield batch
            raise

    def _survey(
        self, was: DatabasePosition, is_rescan: bool, db: Database
    ) -> tuple[Changes, Batch[Position]]:
        """What is to be read, and what is to be said of the database as a whole."""
        batch = Batch[Position]()
        if is_rescan or not was.row or self._file in self._memory.facts:
            cause = why_unread(db)
            batch.facts[self._file] = Flaw(self._file, cause) if cause else None
        if not is_readable(db):
            return Changes([], {}, set(), DatabasePosition()), batch
        if is_rescan:
            present = db.session_ids()

            def is_gone(name: str) -> bool:
                file, session, *_ = *name.split("\0"), ""
                return file == self._file and bool(session) and session not in present

            batch.positions.update(dict.fromkeys(filter(is_gone, self._memory.positions)))
            batch.facts.update(dict.fromkeys(filter(is_gone, self._memory.facts)))
        return changes_in(db, was, self._position_of), batch

    def _position_of(self, session: str) -> SessionPosition:
        stored = self._memory.positions.get(f"{self._file}\0{session}")
        return stored if isinstance(stored, SessionPosition) else SessionPosition()
