"""The well-known coding clients, by the names under which they are started."""

import re

from fleetglass.records.coding import Client

_PROGRAMS = {
    "claude": Client.CLAUDE_CODE,
    "claude-code": Client.CLAUDE_CODE,
    "codex": Client.CODEX,
    "gemini": Client.GEMINI_CLI,
    "gemini-cli": Client.GEMINI_CLI,
}
_PACKAGE = re.compile(
    r"/@(?:anthropic-ai|openai|google)/([\w-]+)/(?:bin/|dist/|bundle/)?\w+\.m?js$"
)


def program_name(word: str) -> str:
    """Of a path, a package with its version, or a package's own script."""
    if script := _PACKAGE.search(word):
        return script[1]
    return re.split(r"[@:]|==|\.(?:exe|cmd|m?js)$|-(?:x86_64|aarch64)-", word.rpartition("/")[2])[0]


def client_named(word: str) -> Client | None:
    """Among those whose sessions are read."""
    return _PROGRAMS.get(program_name(word))
