"""What a thread can learn from its parent's rollout, whether or not that has been read yet."""

import os
import re
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fleetglass.core.files.compressed import DamagedError, open_transcript
from fleetglass.core.files.listing import files_under
from fleetglass.core.files.tail import Cursor
from fleetglass.core.privacy.content import Level
from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.codex.schema import LINES, events
from fleetglass.features.coding.records.activity import Activity, Turn
from fleetglass.features.coding.sources.transcripts.reading import SessionReader
from fleetglass.features.coding.sources.transcripts.thread import Options
from fleetglass.features.coding.sources.transcripts.units import Unit

# Parents whose readers are kept, so that each of their lines is read once for all children.
PARENTS_KEPT = 16
# Far more than Codex allows. It ends a circle of threads that name each other.
MAX_DEPTH = 16

# A thread that is reverted goes on in a file with a second id after its own.
_NAME = re.compile(r"rollout-[\dT-]+-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl(?:\.zst)?")


def thread_in(path: str) -> str:
    """The id in a rollout's header. Empty if it cannot be read."""
    with suppress(OSError, DamagedError), open_transcript(path) as rollout:
        for lines, _, _ in LINES.read(rollout, Cursor()):
            headers = (header for _, kind, header in events(lines) if kind == "session_meta")
            return next((header.id or "" for header in headers), "")
    return ""


class ParentSpan(NamedTuple):
    """A span under which a subagent can work: a turn, or a tool call within one."""

    at: Millis
    key: int
    turn: int
    trace_id: bytes


class Outline(msgspec.Struct):
    """What one rollout holds for its thread's children."""

    session: str = ""
    turns: dict[int, ParentSpan] = {}
    # The calls that gave work to each subagent.
    calls: dict[str, list[ParentSpan]] = {}
    rows: list[tuple[Millis, Hashable]] = []

    def add_turns(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Activity):
                # A turn has no record until it is answered, but a call within it may have one.
                key = record.key if isinstance(record, Turn) else record.parent
                place = ParentSpan(record.at or 0, key, key, record.trace_id)
                self.session = record.session
                self.turns[key] = min(place, self.turns.get(key, place))


_readers = OrderedDict[tuple[str, str], tuple[SessionReader[Any, Any], Outline]]()


class Family:
    """The rollouts in some folders, for the length of one reading."""

    def __init__(self, roots: list[Path], reader: Callable[..., SessionReader[Any, Any]]) -> None:
        self._roots, self._new_reader = roots, reader
        self._descendants: list[str] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a fresh one, because this one may be in the middle of a search."""
        return Family, (self._roots, self._new_reader)

    def paths_of(self, thread: str) -> list[str]:
        return self._paths.get(thread, [])

    def outlines(self, thread: str, options: Options) -> list[Outline]:
        """One for each of the thread's files."""
        if thread in self._descendants or len(self._descendants) > MAX_DEPTH:
            return []
        self._descendants.append(thread)
        try:
            return [self._outline(path, options) for path in self.paths_of(thread)]
        finally:
            self._descendants.pop()

    def rows(self, thread: str, until: Millis, options: Options) -> Counter[Hashable]:
        """The lines of usage that a child could have copied from it."""
        outlines = self.outlines(thread, options)
        return Counter(row for outline in outlines for at, row in outline.rows if at <= until)

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for file in files_under(list(map(str, self._roots)), (".jsonl", ".jsonl.zst")):
            named = _NAME.fullmatch(os.path.basename(file.path))
            # Only a file that Codex did not name is opened.
            paths.setdefault(named[1] if named else thread_in(file.path), []).append(file.path)
        return paths

    def _outline(self, path: str, options: Options) -> Outline:
        options = options._replace(level=Level.METADATA, usage_only=False, shown="")
        key = path, options.machine
        if not (files := list(files_under([path], ("",)))):
            return Outline()
        kept = _readers.pop(key, None)
        if kept and kept[0].unit.files == files and not kept[0].is_undecided():
            _readers[key] = kept
            return kept[1]
        unit, outline = Unit(path, files, b"", 0), Outline()
        if kept and kept[0].continues(files[0]):
            unit, outline = unit._replace(state=kept[0].state()), kept[1]
        reader = self._new_reader(unit, options, family=self, outline=outline)
        # The parent's own reading reports what is wrong with it.
        with suppress(OSError):
            for part in reader.read(files[0]):
                outline.add_turns(part.records)
            outline.add_turns(reader.out)
            reader.out.clear()
            _readers[key] = reader, outline
        while len(_readers) > PARENTS_KEPT:
            _readers.popitem(last=False)
        return outline
