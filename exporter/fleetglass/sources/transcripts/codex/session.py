"""One Codex rollout: whose it is, and which of its lines are its own."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from fleetglass.records.base import identity
from fleetglass.records.clock import MINUTE, Millis
from fleetglass.sources.tail import Cursor
from fleetglass.sources.transcripts.codex import subagents, usage
from fleetglass.sources.transcripts.codex.conversation import Conversation
from fleetglass.sources.transcripts.codex.family import Family, Outline
from fleetglass.sources.transcripts.codex.notes import Notes
from fleetglass.sources.transcripts.codex.replay import Replay, row_of
from fleetglass.sources.transcripts.codex.schema import (
    LINES,
    Event,
    Line,
    Payload,
    events,
    origin_of,
    text,
)
from fleetglass.sources.transcripts.codex.tools import Tools
from fleetglass.sources.transcripts.compressed import COMPRESSED, DamagedError, open_transcript
from fleetglass.sources.transcripts.files import File
from fleetglass.sources.transcripts.names import project_of
from fleetglass.sources.transcripts.reading import SessionReader
from fleetglass.sources.transcripts.source import Part, Unit
from fleetglass.sources.transcripts.thread import Options, Recorder, Thread

# A parent writes of the call that began a subagent's turn within this time, or never.
CALL_APPEARS = MINUTE


class _NoOwnWorkError(Exception):
    """The rollout is read from its start once it holds more than its parent's history."""


class CodexSession(SessionReader[Line, Notes]):
    lines = LINES
    notes_type = Notes

    def __init__(
        self, unit: Unit, options: Options, family: Family, outline: Outline | None = None
    ) -> None:
        """`outline` is filled in where the rollout is read for the sake of a child."""
        # While a rollout is being compressed or archived, there are two of it.
        fullest = max(unit.files, key=lambda file: (not file.path.endswith(COMPRESSED), file.size))
        super().__init__(unit._replace(files=[fullest]), options)
        self._family, self._outline, self._waits = family, outline, False

    def is_undecided(self) -> bool:
        return self._waits

    def read(self, file: File) -> Iterator[Part]:
        with suppress(_NoOwnWorkError):
            yield from super().read(file)

    def finish(self, recorder: Recorder, file: File) -> Thread:
        # A script is not among the open tool calls, but its turn must be waited for.
        if any(not script.ended for script in self.notes.toolbox.scripts.values()):
            recorder.thread.awaits_model = True
        return super().finish(recorder, file)

    def take(self, lines: list[Line], recorder: Recorder, file: File) -> None:
        thread, found = recorder.thread, events(lines)
        if not thread.session:
            if not (first := next(found, None)):
                return
            self._begin(recorder, first, file)
            found = found if first[1] == "session_meta" else chain([first], found)
        notes, began = self.notes, (thread.turn and thread.turn.at) or 0
        if thread.actor and not notes.assignment.confirmed and thread.seen < began + CALL_APPEARS:
            self._place(thread, began)
        tools = Tools(recorder, notes, self._outline)
        conversation = Conversation(recorder, notes, tools, partial(self._assign, recorder))
        for at, kind, payload in found:
            counts = usage.measure(notes.meter, kind, payload) if kind in usage.METERED else ()
            if self._outline and (row := row_of(kind, payload)):
                self._outline.rows.append((at, row))
            if notes.copied:
                notes.copied -= 1
                subagents.take_hint(notes.assignment, thread, kind, payload)
                continue
            thread.seen = max(at, thread.seen)
            if counts:
                response = payload.response_id or ""
                usage.book(recorder, notes.meter, at, counts, response, self.options.mode)
            else:
                conversation.take(at, kind, payload)

    def _begin(self, recorder: Recorder, first: Event, file: File) -> None:
        at, kind, header = first
        header = header if kind == "session_meta" else Payload()
        thread, origin = recorder.thread, origin_of(header)
        name = file.path.rpartition("/")[2].removesuffix(COMPRESSED).removesuffix(".jsonl")
        notes = Notes(header.id or name, is_child=bool(origin.parent))
        notes.toolbox.has_items = header.history_mode == "paginated"
        ancestor = origin.spawner
        if header.history_base:
            # Its history is in another file, and its total goes on from there.
            notes.meter.total = ()
        elif origin.parent:
            replay = Replay(first, partial(self._family.rows, origin.parent, at, self.options))
            notes.copied, ancestor = self._copied_lines(replay, file), replay.ancestor
        self.notes, thread.seen = notes, at
        thread.session, thread.project = notes.id, project_of(header.cwd)
        if origin.spawner:
            parents = [] if origin.root else self._family.outlines(origin.spawner, self.options)
            root = next((parent.session for parent in parents if parent.session), ancestor)
            thread.session, thread.spawner = origin.root or root, origin.spawner
            thread.actor, thread.actor_type = notes.id, origin.role
            notes.assignment.task = identity(origin.task)
            self._place(thread, at)
        recorder.began_in(header.cwd, at, text(header.git, "repository_url"))

    def _copied_lines(self, replay: Replay, file: File) -> int:
        length = None
        try:
            with open_transcript(file.path) as opened:
                chunks = (lines for lines, _, _ in LINES.read(opened, Cursor()))
                found = events(chain.from_iterable(chunks))
                next(found, None)
                length = replay.length(found, self.options.now)
        except DamagedError as error:
            self.flawed(file, str(error))
        if length is None:
            self._waits = replay.waits_for_clock
            raise _NoOwnWorkError
        return length

    def _assign(self, recorder: Recorder, at: Millis, opening: Payload) -> None:
        thread, notes = recorder.thread, self.notes
        if thread.actor:
            notes.assignment = subagents.next_assignment(notes.assignment, thread, opening)
            # The last turn keeps its own place.
            recorder.close()
            self._place(thread, at)

    def _place(self, thread: Thread, at: Millis) -> None:
        parents = self._family.outlines(thread.spawner, self.options)
        subagents.place(thread, self.notes.assignment, at, parents, self.options.machine)
