"""`codex exec --json`: how it is started, and what it prints."""

import re
from contextlib import suppress
from operator import sub
from typing import Any

import msgspec

from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.accounts import UNKNOWN_MODEL, Account, AccountReader
from fleetglass.features.coding.clients.codex import NAME
from fleetglass.features.coding.clients.codex.invocation import CodexInvocation
from fleetglass.features.coding.clients.codex.schema import (
    LINES,
    CodexTokens,
    RolloutLine,
    usage_of,
)
from fleetglass.features.coding.clients.launcher import Launcher
from fleetglass.features.coding.clients.output import EventOutput
from fleetglass.features.coding.records.usage import NO_USAGE, Usage


class CodexOutput(EventOutput):
    def _take(self, event: Any) -> None:
        if event["type"] == "thread.started":
            self.session = str(event["thread_id"])
        elif event["type"] == "turn.failed":
            self.failure = str(event["error"]["message"])
        elif event["type"] == "item.started":
            self._show_tool(event["item"]["type"].replace("_", " "), event["item"])
        elif event["type"] == "item.completed" and event["item"]["type"] == "agent_message":
            self._replied(str(event["item"]["text"]))
            self._show(f"{self._reply}\n".encode())


class CodexAccounts(AccountReader):
    clues = (b'"thread.started"', b'"turn.')

    def read(self, event: Any) -> Account | None:
        if event.get("type") == "thread.started":
            return self.begin(event["thread_id"])
        if event.get("type") not in ("turn.completed", "turn.failed"):
            return None
        session = self.begun.popleft()
        usage = usage_of(msgspec.convert(event["usage"], CodexTokens).counts())
        return Account(session, {UNKNOWN_MODEL: (None, usage)})

    def narrowed(self, account: Account, invocation: CodexInvocation, at: Millis) -> Account:
        """Its events leave out the model, and what a fork inherited."""
        models = {
            invocation.model() or UNKNOWN_MODEL: (None, _own_usage(invocation, usage))
            for _, usage in account.models.values()
        }
        return Account(account.session, models, is_saved=not invocation.has("--ephemeral"))


def _own_usage(codex: CodexInvocation, usage: Usage) -> Usage:
    """A fork's counts include its parent's. If those cannot be found, nothing is counted."""
    if not codex.has("fork"):
        return usage
    for parent in (word for word in codex.arguments if re.fullmatch(r"[\da-f-]{36}", word)):
        with suppress(OSError, StopIteration):
            rollout = next(codex.home.glob(f"sessions/*/*/*/rollout-*-{parent}.jsonl"))
            last = next(filter(None, map(_total, LINES.newest_first(str(rollout), _total))))
            if min(own := Usage(*map(sub, usage, usage_of(last.counts())))) >= 0:
                return own
    return NO_USAGE


def _total(line: RolloutLine) -> CodexTokens | None:
    return line.payload.info.total_token_usage if line.payload and line.payload.info else None


LAUNCHER = Launcher(
    NAME,
    "Codex",
    ("codex",),
    headless_options=("exec", "--json", "--skip-git-repo-check"),
    trusting_options=("--dangerously-bypass-approvals-and-sandbox",),
    output=CodexOutput,
    variables=lambda settings: {"CODEX_HOME": settings.codex_home},
)
