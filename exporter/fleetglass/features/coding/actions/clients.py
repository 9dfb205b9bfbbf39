"""The agents' command-line clients: which there are, and how each is started."""

import os
import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import uuid4

from fleetglass.core.errors import Invalid, NotFound, Unavailable
from fleetglass.core.ledger.view import View
from fleetglass.core.settings import Settings
from fleetglass.features.coding.actions.client_output import (
    ClaudeOutput,
    CodexOutput,
    KiroOutput,
    Output,
)
from fleetglass.features.jobs.records.agents import Agent
from fleetglass.features.jobs.rules import roster

CLAUDE_HEADLESS = ("-p", "--output-format", "stream-json", "--verbose")


class Command(NamedTuple):
    """One run of a client, which reads its prompt from standard input."""

    words: tuple[str, ...]
    output: Callable[[], Output] = Output
    # The id that its transcript will have, where we choose it.
    session: str = ""


class Client(NamedTuple):
    # "claude-code", "codex", "kiro:AGENT" or "command:NAME".
    id: str
    title: str
    words: tuple[str, ...]

    @property
    def kind(self) -> str:
        return self.id.partition(":")[0]

    @property
    def can_chat(self) -> bool:
        return self.kind != "command"


class _Habits(NamedTuple):
    headless: tuple[str, ...] = ()
    trusting: tuple[str, ...] = ()
    output: Callable[[], Output] = Output


CLAUDE_CODE = Client("claude-code", "Claude Code", ("claude",))
CODEX = Client("codex", "Codex", ("codex",))

_HABITS = {
    "kiro": _Habits(("--no-interactive",), ("--trust-all-tools",), KiroOutput),
    "claude-code": _Habits(
        (*CLAUDE_HEADLESS, "--include-partial-messages"),
        ("--dangerously-skip-permissions",),
        ClaudeOutput,
    ),
    "codex": _Habits(
        ("exec", "--json", "--skip-git-repo-check"),
        ("--dangerously-bypass-approvals-and-sandbox",),
        CodexOutput,
    ),
    "command": _Habits(),
}


def clients(view: View) -> list[Client]:
    """Installed or not. A Kiro agent needs its JSON configuration."""
    kiro = [
        Client(f"kiro:{spec.name}", spec.name, ("kiro-cli", "chat", "--agent", spec.cli_name))
        for spec in view.facts(Agent)
        if spec.has_config and roster.is_shown(spec.name, view.settings)
    ]
    commands = view.settings.pipe_commands.items()
    configured = [Client(f"command:{name}", name, words) for name, words in commands if words]
    return [CLAUDE_CODE, CODEX, *sorted(kiro), *configured]


def missing(clients: Sequence[Client]) -> set[str]:
    """Those of their programs that cannot be run."""
    return {name for name in {each.words[0] for each in clients} if not shutil.which(name)}


def known_client(view: View, id: str) -> Client:
    client = next((each for each in clients(view) if each.id == id), None)
    if client is None:
        raise NotFound(f"There is no agent {id[:80]!r} to start. Pick one from /api/clients.")
    if client.kind == "kiro" and client.words[-1].startswith("-"):
        raise Invalid(f"The name in {client.title}.json would be taken for an option. Change it.")
    if missing([client]):
        raise Unavailable(f"{client.words[0]} is not on the exporter's PATH. Install it or add it.")
    return client


def chat(client: Client, settings: Settings) -> tuple[str, ...]:
    if not client.can_chat:
        raise Invalid(f"{client.title} is a pipe command, which cannot chat. Use it in a pipe.")
    return (*client.words, *_trust(client, settings))


def headless(client: Client, settings: Settings, *options: str) -> Command:
    habits, session = _HABITS[client.kind], str(uuid4()) if client is CLAUDE_CODE else ""
    named = ("--session-id", session) if session else ()
    words = (*client.words, *habits.headless, *named, *_trust(client, settings), *options)
    return Command(words, habits.output, session)


def environment(settings: Settings) -> dict[str, str]:
    """Ours, such that a client writes its transcripts where we read them."""
    chosen = {
        "FLEETGLASS_HOME": settings.home,
        "CLAUDE_CONFIG_DIR": next(iter(settings.claude_config_dir), None),
        "CODEX_HOME": settings.codex_home,
    }
    # The span that the exporter was started under has nothing to do with what it starts.
    inherited = {name: value for name, value in os.environ.items() if name != "TRACEPARENT"}
    return inherited | {name: str(path) for name, path in chosen.items() if path}


def _trust(client: Client, settings: Settings) -> tuple[str, ...]:
    return _HABITS[client.kind].trusting if settings.trust_all_tools else ()
