"""An agent's last reply, read from the end of its transcript when it is asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from fleetglass.core.files.documents import UNREADABLE
from fleetglass.core.files.lines import CHUNK_BYTES, mended
from fleetglass.core.files.listing import files_under
from fleetglass.core.ledger.view import View
from fleetglass.core.pipeline.registry import source_class
from fleetglass.core.pipeline.source import Memory
from fleetglass.core.privacy.redaction import redact
from fleetglass.features.coding.clients import Client
from fleetglass.features.coding.clients.gemini import SHORT_ID_CHARS, Gemini, session_in
from fleetglass.features.coding.clients.gemini.document import MAX_FILE_BYTES
from fleetglass.features.coding.clients.gemini.schema import Line as GeminiLine
from fleetglass.features.coding.sources.transcripts.source import Position, Transcripts

# How far from the end a reply is looked for. Tool results can put megabytes after one.
SEARCH_BYTES = 64 << 20
# No reply is this long, so a longer line is passed over without being held.
MAX_LINE_BYTES = 2 << 20
MAX_REPLY_CHARS = 200_000
# An open page asks again at every change of the fleet.
REMEMBERED = 16

_ID = re.compile(r"[\w-]+")
_MISSHAPEN = (*UNREADABLE, LookupError, TypeError, AttributeError)


class Transcript(NamedTuple):
    client: Client
    # Where it may be, the likeliest first.
    places: tuple[Path, ...]
    is_subagent: bool = False


def transcript_of(view: View, id: str, session: str) -> Transcript | None:
    """Among the files that have been read, so that an id never becomes a path of its own."""
    if not _ID.fullmatch(id):
        return None
    for client in Client:
        positions, facts = view.ledger.positions(client, Position), view.ledger.facts(client)
        present = (name.partition("\0")[0] for name in facts if name.endswith(f"\0{id}"))
        ending = {
            Client.CLAUDE_CODE: f"/{session}",
            Client.GEMINI_CLI: f"/chats/{session[:SHORT_ID_CHARS]}",
        }.get(client, f"-{id}.jsonl")
        named = (unit for unit in positions if unit.endswith(ending))
        if unit := next(present, "") or next(named, ""):
            memory = Memory(view.ledger.machine, positions, facts, view.ledger.records.find)
            source = source_class(client)(view.settings, memory)
            assert isinstance(source, Transcripts)
            places = tuple(map(Path, source.places(unit)))
            if client is Client.CLAUDE_CODE and id != session:
                own = tuple(place / "subagents" / f"agent-{id}.jsonl" for place in places)
                return Transcript(client, own, is_subagent=True)
            if client is Client.GEMINI_CLI:
                return Transcript(client, _gemini_files(places, id), id != session)
            return Transcript(client, places)
    return None


def _gemini_files(places: tuple[Path, ...], id: str) -> tuple[Path, ...]:
    """A unit can hold several sessions, and one session several files. The newest comes first."""
    files = sorted(files_under(list(map(str, places)), Gemini.endings), key=lambda f: -f.modified)
    paths = (Path(file.path) for file in files)
    return tuple(path for path in paths if id in (path.stem, session_in(path)))


def last_reply(transcript: Transcript | None) -> str:
    """Redacted Markdown; empty if there is none."""
    for path in transcript.places if transcript else ():
        if transcript and path.is_file():
            stat = path.stat()
            return _last_reply(transcript, path, stat.st_size, stat.st_mtime_ns)
    return ""


@lru_cache(REMEMBERED)
def _last_reply(transcript: Transcript, path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        lines = _decoded(_backwards(file, size)) if path.suffix == ".jsonl" else _messages(file)
        if transcript.client is Client.CLAUDE_CODE:
            reply = _claude_reply(lines, transcript.is_subagent)
        else:
            said = _codex_text if transcript.client is Client.CODEX else _gemini_text
            reply = next((text for _, text in _texts(lines, said)), "")
    reply = redact(reply[:MAX_LINE_BYTES]).strip()
    return reply if len(reply) <= MAX_REPLY_CHARS else f"{reply[:MAX_REPLY_CHARS]}\n\n…"


def _backwards(file: BinaryIO, end: int) -> Iterator[bytes]:
    floor, begun, too_long = max(end - SEARCH_BYTES, 0), b"", False
    while end > floor:
        start = file.seek(max(end - CHUNK_BYTES, floor))
        begun, *lines = (file.read(end - start) + begun).split(b"\n")
        if too_long and lines:
            lines, too_long = lines[:-1], False
        yield from reversed(lines)
        if len(begun) > MAX_LINE_BYTES:
            begun, too_long = b"", True
        end = start
    if not too_long:
        yield begun


def _decoded(lines: Iterable[bytes]) -> Iterator[Any]:
    for line in lines:
        with suppress(*UNREADABLE):
            yield msgspec.json.decode(mended(line))


def _messages(file: BinaryIO) -> Iterator[Any]:
    """Those of a Gemini session that is one JSON document, the last first."""

    class Document(msgspec.Struct):
        messages: list[msgspec.Raw] = []

    with suppress(*UNREADABLE):
        document = msgspec.json.decode(file.read(MAX_FILE_BYTES), type=Document)
        short = (raw for raw in reversed(document.messages) if len(raw) <= MAX_LINE_BYTES)
        yield from _decoded(map(bytes, short))


def _texts(lines: Iterable[Any], said: Callable[[Any], str]) -> Iterator[tuple[Any, str]]:
    for line in lines:
        with suppress(*_MISSHAPEN):
            if (text := said(line)).strip():
                yield line, text


def _claude_reply(lines: Iterable[Any], is_subagent: bool) -> str:
    """One message is written as a line for each of its blocks."""

    def said(line: Any) -> str:
        own = line["type"] == "assistant" and (is_subagent or not line.get("isSidechain"))
        return _joined(line["message"]["content"]) if own else ""

    blocks: list[str] = []
    id, chars = None, 0
    for line, text in _texts(lines, said):
        if blocks and not (id and line["message"].get("id") == id):
            break
        blocks.append(text)
        id = line["message"].get("id")
        if (chars := chars + len(text)) > MAX_LINE_BYTES:
            break
    return "\n\n".join(reversed(blocks))


def _codex_text(line: Any) -> str:
    event = line["payload"]
    if event["type"] == "item_completed" and event["item"]["type"] == "AgentMessage":
        return _joined(event["item"]["content"])
    field = {"task_complete": "last_agent_message", "agent_message": "message"}[event["type"]]
    return _joined(event[field])


def _gemini_text(line: Any) -> str:
    return msgspec.convert(line, GeminiLine, strict=False).reply


def _joined(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content if block.get("text"))
