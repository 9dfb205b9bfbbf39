"""Gemini CLI's transcripts: JSON and JSON Lines files under `tmp`.

A session is `<project>/chats/session-<time>-<first 8 characters of its id>.jsonl`. Its subagents
are in `<project>/chats/<its whole id>/`.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fleetglass.features.coding.sources.transcripts.source import Parser, Transcripts

SHORT_ID_CHARS = 8
# A number follows the time where the name was taken.
_LEAD = re.compile(r"session-\d{4}-\d\d-\d\dT\d\d-\d\d-(?:\d+-)??(.{1,8})\.jsonl?")
_SESSION = re.compile(rb'"sessionId":\s*"([\w-]+)"')
_HEADER_BYTES = 4096


def session_in(path: Path) -> str:
    """The id that a file begins with; empty if it has none or cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        if header := _SESSION.search(file.read(_HEADER_BYTES)):
            return header[1].decode()
    return ""


class Gemini(Transcripts):
    name = "gemini-cli"
    title = "Gemini CLI"
    endings = (".json", ".jsonl")

    def roots(self) -> list[Path]:
        return [(self.settings.gemini_dir or Path.home() / ".gemini") / "tmp"]

    def unit_of(self, relative: str) -> str:
        match relative.split("/"):
            case [project, "chats", name] if lead := _LEAD.fullmatch(name):
                return f"{project}/chats/{lead[1]}"
            case [project, "chats", session, _, *_]:
                return f"{project}/chats/{session[:SHORT_ID_CHARS]}"
        return relative

    def places(self, unit: str) -> Iterable[str]:
        if unit.split("/")[1:-1] != ["chats"]:
            yield from super().places(unit)
            return
        chats = unit.rpartition("/")[0]
        for root in self.roots():
            # A full scan reports a folder that cannot be listed.
            with suppress(OSError):
                for entry in list(os.scandir(root / chats)):
                    below = "" if entry.name.endswith(self.endings) else "/"
                    if self.unit_of(f"{chats}/{entry.name}{below}") == unit:
                        yield entry.path

    def parser(self) -> Parser:
        from fleetglass.features.coding.clients.gemini.session import GeminiSession

        return GeminiSession.parse
