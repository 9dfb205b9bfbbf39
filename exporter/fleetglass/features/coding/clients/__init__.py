"""The coding clients."""

from enum import StrEnum


class Client(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI_CLI = "gemini-cli"


NAMES = tuple(map(str, Client))
_PROVIDERS = {"claude-code": "anthropic", "codex": "openai", "gemini-cli": "gcp.gemini"}


def provider_of(client: str) -> str:
    return _PROVIDERS.get(client, client)
