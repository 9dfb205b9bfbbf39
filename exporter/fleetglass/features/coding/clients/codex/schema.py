"""The lines of a rollout, as far as they are read."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from fleetglass.core.files.foreign_json import Count, Time, millis
from fleetglass.core.files.json_lines import JsonLines
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.records.usage import Usage

# Input, of it cached and written to the cache; output, and of it reasoning.
Counts = tuple[int, ...]

_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")


class CodexTokens(msgspec.Struct, frozen=True, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    reasoning_output_tokens: Count = 0

    def counts(self) -> Counts:
        return (
            self.input_tokens or 0,
            self.cached_input_tokens or 0,
            self.cache_write_input_tokens or 0,
            self.output_tokens or 0,
            self.reasoning_output_tokens or 0,
        )


def spelt(counts: Counts) -> str:
    """For identities, which are stored. It is `str(counts)` in half the time."""
    sent, cached, written, output, reasoning = counts
    return f"({sent}, {cached}, {written}, {output}, {reasoning})"


def usage_of(counts: Counts) -> Usage:
    sent, cached, written, output, _ = counts
    if cached + written > sent:
        cached = min(cached, sent)
        written = sent - cached
    # In the order of its fields: keywords take three times as long, for every request.
    return tuple.__new__(Usage, (sent - cached - written, output, cached, written, 0, 0))


class Info(msgspec.Struct, frozen=True, gc=False):
    last_token_usage: CodexTokens | None = None
    total_token_usage: CodexTokens | None = None
    model: str | None = None


class Item(msgspec.Struct):
    type: str = ""
    id: str | None = ""
    exit_code: int | None = None
    status: Any = None
    content: Any = None
    command: Any = None
    source: Any = None
    server: Any = None
    tool: Any = None
    arguments: Any = None
    agent_thread_id: Any = None
    changes: msgspec.Raw = msgspec.Raw()
    aggregated_output: msgspec.Raw = msgspec.Raw()
    result: msgspec.Raw = msgspec.Raw()
    error: Any = None


class Payload(msgspec.Struct, gc=False):
    """The fields of every kind of line. Those whose shape differs between versions are `Any`."""

    type: str = ""
    # The header.
    id: str | None = ""
    cwd: str = ""
    source: Any = None
    git: Any = None
    session_id: Any = None
    parent_thread_id: Any = None
    forked_from_id: Any = None
    history_base: Any = None
    history_mode: Any = None
    creator_user_id: Any = None
    creator_account_id: Any = None
    # Turns.
    turn_id: str | None = ""
    turn_attribution: Any = None
    started_at: Any = None
    thread_settings: Any = None
    message: Any = None
    last_agent_message: str | None = ""
    error: Any = None
    codex_error_info: Any = None
    model_context_window: Any = None
    # Usage.
    model: str | None = None
    thread_id: Any = None
    response_id: str | None = ""
    usage: CodexTokens | None = None
    info: Info | None = None
    rate_limits: Any = None
    # Tools. Their input and output are most of a rollout, and so are not decoded.
    name: str | None = ""
    namespace: Any = None
    call_id: str | None = ""
    arguments: Any = None
    input: msgspec.Raw = msgspec.Raw()
    output: msgspec.Raw = msgspec.Raw()
    item: Item | None = None
    started_at_ms: Any = None
    event_id: Any = None
    agent_thread_id: Any = None


class RolloutLine(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Time = None
    payload: Payload | None = None


LINES = JsonLines(RolloutLine)

# A line's time, kind and fields.
Event = tuple[Millis, str, Payload]


def events(lines: Iterable[RolloutLine]) -> Iterator[Event]:
    for line in lines:
        if (at := millis(line.timestamp)) and (payload := line.payload):
            wrapped = line.type in ("event_msg", "response_item")
            yield at, payload.type if wrapped else line.type, payload


def reply_of(line: RolloutLine) -> str:
    """What the model said, if the line has that. Versions differ in which line does."""
    match line.payload:
        case Payload(type="item_completed", item=Item(type="AgentMessage", content=said)):
            pass
        case Payload(type="task_complete", last_agent_message=said):
            pass
        case Payload(type="agent_message", message=said):
            pass
        case _:
            return ""
    blocks = [text(block, "text") for block in said] if isinstance(said, list) else [text(said)]
    return "\n\n".join(filter(None, blocks)).strip()


def prompt_of(kind: str, payload: Payload) -> str:
    """What the user said, if the line has that."""
    if kind == "user_message":
        return text(payload.message)
    said = payload.item.content if payload.item and payload.item.type == "UserMessage" else None
    return "\n".join(text(block, "text") for block in said) if isinstance(said, list) else ""


def ends_search(line: RolloutLine) -> bool:
    """For the last reply, from the end. One from before the latest turn began is stale."""
    return bool(reply_of(line) or (line.payload and line.payload.type == "task_started"))


class Origin(NamedTuple):
    """Where a rollout's header says that its thread came from."""

    forked_from: str
    # For a subagent: the thread that it works for, the root of them all if named, its role,
    # and the name that it was given.
    spawner: str
    root: str
    role: str
    task: str

    @property
    def parent(self) -> str:
        return self.forked_from or self.spawner


def origin_of(header: Payload) -> Origin:
    subagent = field(header.source, "subagent")
    spawn = field(subagent, "thread_spawn")
    # Migrating an old rollout makes every thread its own session.
    root = text(header.session_id) if subagent and header.session_id != header.id else ""
    spawner = text(spawn, "parent_thread_id") or (text(header.parent_thread_id) if subagent else "")
    role = text(spawn, "agent_role") or text(subagent) or text(subagent, "other") or "subagent"
    task = text(spawn, "agent_path").rpartition("/")[2]
    return Origin(text(header.forked_from_id), spawner or root, root, role, task)


def field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    return found if isinstance(found := field(value, *path), str) else ""


def minted(id: str | None) -> Millis:
    """The time within a version 7 UUID, as the ids of threads and turns are; else zero."""
    return int(found[1] + found[2], 16) if (found := _UUID7.match(id or "")) else 0
