"""A session that is one JSON document, which older versions rewrite after every message."""

from contextlib import suppress
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, require_fit
from fleetglass.core.files.foreign_json import excess, mended
from fleetglass.features.coding.clients.gemini.schema import LINES, Changes, GeminiLine

MAX_FILE_BYTES = 64 << 20


def lines_of(path: Path) -> list[GeminiLine]:
    """What it would hold as JSON Lines. Checkpoints and prompt logs are lists, and give none."""
    require_fit(path.stat(), MAX_FILE_BYTES)
    text = mended(path.read_bytes())
    if problem := excess(text):
        raise ValueError(problem)
    session = msgspec.json.decode(text, type=GeminiLine | list[msgspec.Raw], strict=False)
    if not isinstance(session, GeminiLine):
        return []
    return [session, *session.messages, GeminiLine(changes=Changes(session.summary))]


def last_reply(path: str) -> str:
    """In a file of either form."""

    def is_reply(line: GeminiLine) -> bool:
        return bool(line.reply.strip())

    if path.endswith(".jsonl"):
        return next(LINES.newest_first(path, is_reply), GeminiLine()).reply
    with suppress(*UNREADABLE):
        return next(filter(is_reply, reversed(lines_of(Path(path)))), GeminiLine()).reply
    return ""
