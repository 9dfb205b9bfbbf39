"""Reading one session's files from where we left off, whatever their format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from fleetglass.core.files.compressed import COMPRESSED, DamagedError, open_transcript
from fleetglass.core.files.documents import cause_of
from fleetglass.core.files.lines import Lines
from fleetglass.core.files.listing import File
from fleetglass.core.files.tail import Cursor, continues
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.records.kinds import AnyFact, AnyRecord
from fleetglass.features.coding.sources.transcripts.thread import Options, Recorder, Thread
from fleetglass.features.coding.sources.transcripts.units import PRESENT, TASK_BYTES, Part, Unit

L = TypeVar("L")
N = TypeVar("N")


class Progress(msgspec.Struct, array_like=True):
    cursor: Cursor = msgspec.field(default_factory=Cursor)
    thread: Thread = msgspec.field(default_factory=Thread)


class SessionReader(ABC, Generic[L, N]):
    """`L` is a line of the format, and `N` what it remembers about a session."""

    lines: ClassVar[Lines[Any]]
    notes_type: ClassVar[Any]

    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit, self.options = unit, options
        self.out: list[AnyRecord] = []
        self._facts: dict[str, AnyFact | None] = {}
        self._size = 0
        self._files: dict[str, Progress] = {}
        self.notes: N = self.notes_type()
        if unit.state:
            kind = tuple[dict[str, Progress], self.notes_type]  # type: ignore[name-defined]
            self._files, self.notes = msgspec.msgpack.decode(unit.state, type=kind)

    @abstractmethod
    def take(self, lines: list[L], recorder: Recorder, file: File) -> None: ...

    def files(self) -> list[File]:
        """The unit's files, in the order to read them."""
        return self.unit.files

    def has_exited(self) -> bool:
        return False

    def tidy(self) -> None:
        """Drop the notes that the next reading will not need."""

    def is_undecided(self) -> bool:
        """Whether it holds something back, and must be asked again even if no file grows."""
        return False

    @classmethod
    def parse(cls, unit: Unit, options: Options, **more: Any) -> Iterator[Part]:
        """`more` goes to a subclass's constructor."""
        reader = cls(unit, options, **more)
        if not all(map(reader.continues, reader.files())):
            # It was rewritten. What we have seen already is known by its identity.
            reader = cls(unit._replace(state=b""), options, **more)
        for name in reader._files.keys() - map(_name, reader.unit.files):
            del reader._files[name]
            reader._facts[f"flaw/{name}"] = None
        whole = True
        for file in reader.files():
            try:
                yield from reader.read(file)
            except FileNotFoundError:
                continue
            except OSError as error:
                reader.flawed(file, cause_of(error))
                whole = False
        reader.tidy()
        # What is not marked as read is tried again.
        yield reader._part(last=whole and not reader.is_undecided())

    def read(self, file: File) -> Iterator[Part]:
        progress = self._files.setdefault(_name(file), Progress())
        if progress.cursor.offset == file.size and not self.is_undecided():
            return
        if not progress.cursor.offset or file.path.endswith(COMPRESSED):
            self.sound(file)
        recorder = Recorder(progress.thread, self.options, self.out)
        try:
            with open_transcript(file.path) as opened:
                for lines, cursor, problem in self.lines.read(opened, progress.cursor):
                    self.take(lines, recorder, file)
                    self._size += cursor.offset - progress.cursor.offset
                    progress.cursor = cursor
                    if problem:
                        self.flawed(file, problem)
                    if self._size > 2 * TASK_BYTES:
                        progress.thread = recorder.pause(self.options.now)
                        yield self._part(last=False)
        except DamagedError as error:
            self.flawed(file, str(error))
        progress.thread = self.finish(recorder, file)

    def finish(self, recorder: Recorder, file: File) -> Thread:
        thread, now = recorder.thread, self.options.now
        if thread.session and thread.seen > now - PRESENT:
            self._facts[thread.actor or thread.session] = recorder.presence(self.has_exited())
        return recorder.pause(min(max(file.modified, thread.seen), now))

    def flawed(self, file: File, cause: str) -> None:
        self._facts[f"flaw/{_name(file)}"] = Flaw(file.path, cause)

    def sound(self, file: File) -> None:
        self._facts[f"flaw/{_name(file)}"] = None

    def continues(self, file: File) -> bool:
        """Whether what has been read of it is still there."""
        if progress := self._files.get(_name(file)):
            with suppress(OSError, DamagedError), open_transcript(file.path) as opened:
                return continues(opened, progress.cursor)
        return True

    def state(self) -> bytes:
        """What another reader needs to go on from here."""
        return msgspec.msgpack.encode((self._files, self.notes))

    def _part(self, last: bool) -> Part:
        part = Part(self.unit.name, self.out.copy(), self._facts, self.state(), self._size, last)
        self.out.clear()
        self._facts, self._size = {}, 0
        return part


def _name(file: File) -> str:
    return file.path.encode(errors="replace").decode()
