"""The lines of `serve.log`, gathered into turns, model calls and tool calls."""

import re
from typing import Annotated

import msgspec

from fleetglass.core.files import json_lines
from fleetglass.core.files.documents import UNREADABLE
from fleetglass.core.files.foreign_json import Count, Time, millis
from fleetglass.core.files.stamps import is_instant
from fleetglass.core.privacy.content import Level
from fleetglass.core.records.base import Record, identity
from fleetglass.core.records.clock import DAY, SECOND, Millis
from fleetglass.features.coding.records.activity import ModelCall, ToolCall, Turn
from fleetglass.features.coding.records.settling import WORK_SETTLES, Ending
from fleetglass.features.coding.records.usage import Usage
from fleetglass.features.coding.sources.transcripts.thread import (
    MAX_CONTENT_CHARS,
    Options,
    Recorder,
    Thread,
)
from fleetglass.features.forge.records import ForgeEvent, ForgeLine

# What a process's first audit line has in place of the hash of the one before.
FIRST_HASH = "0" * 64
# Far more than Forge's rate limit lets in at once. Beyond it, the oldest is given up.
MAX_OPEN_TURNS = 256

_STEPS = ("session_start", "schedule_fire", "llm_call", "llm_call_failed", "tool_exec")
_ENDS = ("invocation_complete", "invocation_cancelled", "schedule_complete")
_NOTABLE = ("egress_blocked", "guardrail_check", "llm_call_failed")
_KNOWN = frozenset((*_STEPS, *_ENDS, *_NOTABLE, "session_end"))
_STATES = {"failed": Ending.ERROR, "canceled": Ending.INTERRUPTED}
_TRACE_ID = re.compile(r"(?!0{32})[0-9a-f]{32}")
_STATUS = re.compile(r"\bstatus (\d{3})\b")


class EventFields(msgspec.Struct, gc=False):
    state: str = ""
    error: str = ""
    tool: str = ""
    phase: str = ""
    success: bool = True
    domain: str = ""
    guardrail: str = ""
    decision: str = ""


class LogLine(msgspec.Struct, gc=False):
    """An audit line, or with `time` an operational one."""

    event: str = ""
    ts: Time = None
    prev_hash: str = ""
    entity_id: str = ""
    task_id: str = ""
    correlation_id: str = ""
    seq: int = 0
    trace_id: str = ""
    model: str = ""
    provider: str = ""
    request_id: str = ""
    input_tokens: Count = 0
    output_tokens: Count = 0
    duration_ms: Annotated[int, msgspec.Meta(ge=0, le=365 * DAY)] = 0
    # Decoded only for events that we know: others may use the same names for other things.
    fields: msgspec.Raw = msgspec.Raw(b"{}")
    time: Time = None
    level: str = ""


_LINE = msgspec.json.Decoder(LogLine, strict=False)
_FIELDS = msgspec.json.Decoder(EventFields | None, strict=False)
_NO_FIELDS = EventFields()

# A line, decoded and as it was written.
ParsedLine = tuple[LogLine, EventFields, str]


class Turns:
    """Turns overlap, so each has a thread of its own, by its correlation id."""

    def __init__(self, agent: str, threads: dict[str, Thread], options: Options) -> None:
        self._agent, self._options = agent, options
        self._keeps_lines = options.level.allows(Level.FULL)
        self._open = {id: Recorder(thread, options, []) for id, thread in threads.items()}
        self.out: list[Record] = []
        # The newest turn's session, and the time of its last event.
        self.latest: tuple[str, Millis] | None = None

    @property
    def threads(self) -> dict[str, Thread]:
        return {id: recorder.thread for id, recorder in self._open.items()}

    def parse(self, line: bytes) -> ParsedLine | None:
        """None for a line that is not kept, such as a banner or a stack trace."""
        audit = b'"event"' in line
        if not (audit or self._keeps_lines) or (text := json_lines.text_of(line))[:1] != "{":
            return None
        try:
            event = _LINE.decode(text)
            if event.event not in _KNOWN:
                return event, _NO_FIELDS, text
            return event, _FIELDS.decode(event.fields) or _NO_FIELDS, ""
        except UNREADABLE:
            if audit and b'"ts"' in line:
                raise
            return None

    def take(self, entries: list[ParsedLine]) -> None:
        for event, fields, text in entries:
            if event.event and is_instant(at := millis(event.ts)):
                self._audit(event, fields, at)
            elif self._keeps_lines and is_instant(at := millis(event.time)):
                failed, text = event.level == "error", text[:MAX_CONTENT_CHARS]
                line = ForgeLine(key=0, at=at, agent=self._agent, failed=failed, text=text)
                self.out.append(line)

    def pause(self) -> None:
        """Report what is still open at the log's end."""
        for recorder in self._open.values():
            recorder.pause(recorder.thread.seen)
            self._drain(recorder)

    def _audit(self, event: LogLine, fields: EventFields, at: Millis) -> None:
        name, id = event.event, event.correlation_id
        if event.prev_hash == FIRST_HASH:
            for lost in list(self._open):
                self._close(lost)
        if name not in _KNOWN:
            return
        # The chain of hashes makes a line unique, wherever in a file it is found.
        line_id = f"{id}-{event.seq}-{at}-{event.prev_hash[:16]}"
        # Each schedule event is also written without its id.
        if name in _STEPS and id not in self._open and (id or name.startswith("llm_call")):
            self._begin(event, at, id or line_id)
        if recorder := self._open.get(id or line_id):
            self._step(recorder, event, fields, line_id, at)
        if name in _NOTABLE:
            self._note(event, fields, line_id, at, recorder)
        if recorder and (name in _ENDS or not id):
            self._close(id or line_id)

    def _begin(self, event: LogLine, at: Millis, id: str) -> None:
        for oldest, recorder in list(self._open.items()):
            if len(self._open) < MAX_OPEN_TURNS and at - recorder.thread.seen < WORK_SETTLES:
                break
            self._close(oldest)
        thread = Thread(session=event.task_id or id, project=event.entity_id or self._agent)
        self._open[id] = Recorder(thread, self._options, [])
        self._open[id].prompt(f"forge {id}", at)
        # Agents of other frameworks report no model calls, and their turns count too.
        thread.answered = True

    def _step(
        self, recorder: Recorder, event: LogLine, fields: EventFields, line_id: str, at: Millis
    ) -> None:
        thread, name, took = recorder.thread, event.event, event.duration_ms
        assert thread.turn
        thread.seen, self.latest = at, (thread.session, at)
        if event.trace_id and _TRACE_ID.fullmatch(event.trace_id):
            thread.trace_id = bytes.fromhex(event.trace_id)
        # Forge logs whole seconds. Within that second, a step ends its duration after the last.
        end = min(max(thread.turn.ended + took, at), at + SECOND - 1)
        if name.startswith("llm_call"):
            usage = Usage(input=event.input_tokens or 0, output=event.output_tokens or 0)
            call = recorder.model_call(line_id, end, event.model, usage)
            call.at, call.sent = max(at, end - took), end - took
            call.provider, call.response_id = event.provider, event.request_id
            # Forge says when a turn ends, so until then no reply is taken for the last.
            thread.awaits_model = True
            if name == "llm_call_failed":
                call.error = status[1] if (status := _STATUS.search(fields.error)) else "error"
        elif name == "tool_exec" and fields.phase == "start":
            # Forge logs no end for a call that a policy blocked.
            for blocked in list(thread.tools):
                recorder.tool_ended(blocked, end, Ending.ERROR)
            recorder.tool_started(line_id, end, fields.tool, "")
        elif name == "tool_exec":
            if not thread.tools:
                recorder.tool_started(line_id, end - took, fields.tool, "")
            id, tool = next(iter(thread.tools.items()))
            tool.took, tool.detail = took, fields.error
            recorder.tool_ended(id, end, Ending.ERROR if fields.error else Ending.OK)
        elif name in (*_ENDS, "session_end"):
            recorder.turn_ended(at, _ending(thread, name, fields))

    def _note(
        self,
        event: LogLine,
        fields: EventFields,
        line_id: str,
        at: Millis,
        recorder: Recorder | None,
    ) -> None:
        thread = recorder.thread if recorder else Thread()
        notable = ForgeEvent(
            key=identity(line_id),
            at=at,
            agent=event.entity_id or self._agent,
            session=event.task_id,
            event=event.event,
            subject=fields.domain or fields.guardrail or event.model,
            decision=fields.decision,
            trace_id=trace_of(thread),
            detail=fields.error,
        )
        self.out.append(notable)

    def _close(self, id: str) -> None:
        recorder = self._open.pop(id)
        recorder.close()
        self._drain(recorder)

    def _drain(self, recorder: Recorder) -> None:
        if trace_id := recorder.thread.trace_id:
            for record in recorder.out:
                assert isinstance(record, Turn | ModelCall | ToolCall)
                record.trace_id, record.traced = trace_id, True
        self.out += recorder.out
        recorder.out.clear()

    def finished(self) -> list[Record]:
        """What has ended since the last call, also within turns that go on."""
        for recorder in self._open.values():
            self._drain(recorder)
        records, self.out = self.out, []
        return records


def trace_of(thread: Thread) -> bytes:
    """Forge's own, if it exports one."""
    return thread.trace_id or (thread.turn.trace_id if thread.turn else b"")


def _ending(thread: Thread, name: str, fields: EventFields) -> Ending:
    if name == "invocation_cancelled":
        return Ending.INTERRUPTED
    # Forge logs a streamed turn as completed even when its model failed.
    if not fields.success or (thread.call and thread.call.error):
        return Ending.ERROR
    return _STATES.get(fields.state) or (thread.turn and thread.turn.ending) or Ending.OK
