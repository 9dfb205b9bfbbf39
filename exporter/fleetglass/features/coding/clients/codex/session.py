"""One Codex rollout: whose it is, and which of its lines are its own."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import BinaryIO

from fleetglass.core.files.compressed import COMPRESSED, DamagedError, open_transcript
from fleetglass.core.files.json_lines import Skim
from fleetglass.core.files.listing import File
from fleetglass.core.files.tail import Cursor
from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import MINUTE, Millis
from fleetglass.features.coding.clients.codex import subagents, usage
from fleetglass.features.coding.clients.codex.conversation import CodexConversation
from fleetglass.features.coding.clients.codex.family import Family, Outline
from fleetglass.features.coding.clients.codex.limits import LIMITED, Limits, account_of
from fleetglass.features.coding.clients.codex.notes import RolloutNotes
from fleetglass.features.coding.clients.codex.replay import Replay, row_of
from fleetglass.features.coding.clients.codex.schema import (
    LINES,
    Event,
    Payload,
    RolloutLine,
    events,
    origin_of,
    text,
)
from fleetglass.features.coding.clients.codex.skimming import metered_in
from fleetglass.features.coding.clients.codex.tools import SCRIPT, Tools
from fleetglass.features.coding.records.live import Presence
from fleetglass.features.coding.sources.transcripts.names import project_of
from fleetglass.features.coding.sources.transcripts.reading import SessionReader
from fleetglass.features.coding.sources.transcripts.thread import Options, Recorder, Thread
from fleetglass.features.coding.sources.transcripts.units import Findings, Unit

# A parent writes of the call that began a subagent's turn within this time, or never.
CALL_APPEARS = MINUTE


class _NoOwnWorkError(Exception):
    """The rollout is read from its start once it holds more than its parent's history."""


class CodexSession(SessionReader[RolloutLine, RolloutNotes]):
    lines = LINES
    notes_type = RolloutNotes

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

    def skimmer(self, thread: Thread) -> Skim[RolloutLine]:
        return lambda lines: metered_in(lines, self.notes)

    def may_bundle(self) -> bool:
        return not self.notes.is_child

    def read(self, file: File) -> Iterator[Findings]:
        with suppress(_NoOwnWorkError):
            yield from super().read(file)

    def finish(self, recorder: Recorder, file: File) -> Thread:
        # A script is not among the open tool calls, but its turn must be waited for.
        running = any(not script.ended for script in self.notes.toolbox.scripts.values())
        recorder.thread.awaits_model |= running
        thread = super().finish(recorder, file)
        if running and isinstance(presence := self._facts.get(self.notes.id), Presence):
            presence.tool = SCRIPT
        return thread

    def take(self, lines: list[RolloutLine], recorder: Recorder, file: File) -> None:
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
        conversation = CodexConversation(recorder, notes, tools, partial(self._assign, recorder))
        limits = Limits(self.options.now)
        for at, kind, payload in found:
            if not notes.is_past_header and payload.id != notes.id:
                # The oldest forks name no parent, but begin with its header.
                if kind == "session_meta" and not notes.is_child:
                    self._find_copy(notes, payload.id or "", file)
                notes.is_past_header = True
            counts = usage.measure(notes.meter, kind, payload) if kind in usage.METERED else ()
            if self._outline and (row := row_of(kind, payload)):
                self._outline.rows.append((at, row))
            if notes.copied:
                notes.copied -= 1
                subagents.take_hint(notes.assignment, thread, kind, payload)
                continue
            thread.seen = max(at, thread.seen)
            if kind in LIMITED and not recorder.usage_only:
                limits.take(at, payload)
            if counts:
                response = payload.response_id or ""
                usage.book(recorder, notes.meter, at, counts, response, self.options.mode)
            elif not recorder.usage_only:
                conversation.take(at, kind, payload)
        self.out += limits.readings(notes.account)

    def _begin(self, recorder: Recorder, first: Event, file: File) -> None:
        at, kind, header = first
        header = header if kind == "session_meta" else Payload()
        thread, origin = recorder.thread, origin_of(header)
        name = file.path.rpartition("/")[2].removesuffix(COMPRESSED).removesuffix(".jsonl")
        notes = RolloutNotes(header.id or name, is_child=bool(origin.parent))
        notes.toolbox.has_items = header.history_mode == "paginated"
        notes.account, notes.meter.most_input = account_of(header), 0
        ancestor = origin.spawner
        if header.history_base:
            # Its history is in another file, and its total goes on from there.
            notes.meter.total = ()
        elif origin.parent:
            ancestor = self._find_copy(notes, origin.parent, file)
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
        recorder.on_branch(text(header.git, "branch"), at)

    def _find_copy(self, notes: RolloutNotes, parent: str, file: File) -> str:
        """Note how many lines are the parent's. Gives a subagent's highest known ancestor."""
        length = None
        try:
            with open_transcript(file.path) as opened:
                found = self._events_in(opened, file)
                if header := next(found, None):
                    rows = partial(self._family.rows, parent, header[0], self.options)
                    replay = Replay(header, rows)
                    length = replay.length(found, self.options.now)
                    self._waits = length is None and replay.waits_for_clock
        except DamagedError as error:
            self.flawed(file, str(error))
        if length is None:
            raise _NoOwnWorkError
        notes.copied, notes.is_child = length, True
        return replay.ancestor

    def _events_in(self, opened: BinaryIO, file: File) -> Iterator[Event]:
        for lines, _, problem in LINES.read(opened, Cursor()):
            if problem:
                self.flawed(file, problem)
            yield from events(lines)

    def _assign(self, recorder: Recorder, at: Millis, opening: Payload) -> None:
        thread, notes = recorder.thread, self.notes
        if thread.actor:
            notes.assignment = subagents.next_assignment(notes.assignment, thread, opening)
            # The last turn keeps its own place.
            recorder.close()
            self._place(thread, at)

    def _place(self, thread: Thread, at: Millis) -> None:
        if not self.options.usage_only:
            parents = self._family.outlines(thread.spawner, self.options)
            subagents.place(thread, self.notes.assignment, at, parents, self.options.machine)
