"""What a client's printed account says of the one invocation that printed it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from operator import ge
from pathlib import Path

from fleetglass.actions.job_clients.invocation import Invocation, Invocations
from fleetglass.actions.job_clients.printed import Account, Printed
from fleetglass.records.clock import Millis, wall_clock
from fleetglass.records.coding import Client
from fleetglass.records.spooled import Spent
from fleetglass.sources.documents import UNREADABLE, read_toml

UNKNOWN_MODEL = "unknown"

_RESUMING = ("-c", "--continue", "-r", "--resume", "--from-pr")


class Spending:
    """Only what a client of the job printed counts, and not an old result that the job shows."""

    def __init__(self, invocations: Invocations) -> None:
        self._invocations = invocations
        self._streams: dict[int, Printed] = defaultdict(Printed)
        # A script may print an account twice.
        self._seen: set[tuple[Millis, str]] = set()

    def read(
        self, output: Mapping[int, bytearray], last: bool
    ) -> Iterator[tuple[Invocation, str, list[Spent]]]:
        """For each account: who printed it, the session that it names, and what was spent."""
        for stream in sorted({*output, *self._streams}):
            for account in self._streams[stream].read(output.get(stream, b""), last):
                author = self._author(account)
                if author and (key := (author.since, repr(account))) not in self._seen:
                    self._seen.add(key)
                    at = author.until - 1 if author.until else wall_clock()
                    yield author, account.session, list(_spent(author, account, at))

    def _author(self, account: Account) -> Invocation | None:
        """The newest that is known to have its session, or else to have none."""
        everyone = [*self._invocations.ended, *self._invocations.running]
        able = [each for each in everyone if each.client is account.client and each.prints_json]
        known = [each for each in able if account.session in each.sessions]
        nameless = [each for each in able if not each.sessions]
        return max(known or nameless, key=lambda each: each.since, default=None)


def _spent(invocation: Invocation, account: Account, at: Millis) -> Iterator[Spent]:
    session, models = account.session, account.models
    if account.client is Client.CODEX:
        # A fork's counts include its parent's.
        own = () if invocation.has("fork") else models.values()
        models = {_codex_model(invocation): spent for spent in own}
    elif account.own and invocation.has(*_RESUMING):
        unsaved = invocation.has("--no-session-persistence")
        if unsaved or invocation.has("--fork-session"):
            models = {_lead_model(account): (None, account.own)}
            # Otherwise the transcript of its earlier runs would be taken to cover this one.
            session = f"{session}-{at}" if unsaved else session
    for model, (stated, usage) in models.items():
        if stated or any(usage):
            yield Spent(session, at, account.client, _folder(invocation), model, usage, stated)


def _lead_model(account: Account) -> str:
    """The one model whose totals are large enough to hold the lead's usage."""
    own = (account.own or ())[:3]
    able = [model for model, (_, usage) in account.models.items() if all(map(ge, usage, own))]
    return able[0] if len(able) == 1 else UNKNOWN_MODEL


def _folder(invocation: Invocation) -> str:
    chosen = invocation.values("-C", "--cd") if invocation.client is Client.CODEX else []
    folder = os.path.normpath(Path(invocation.folder, *chosen[-1:]))
    return os.fsencode(folder).decode(errors="replace")


def _codex_model(codex: Invocation) -> str:
    """Its events name no model, so it is the one that was asked for, if any was."""
    overrides = (re.fullmatch(r"model *= *(.+)", text) for text in codex.values("-c", "--config"))
    chosen = [found[1].strip("'\"") for found in overrides if found] + codex.values("-m", "--model")
    if chosen:
        return chosen[-1]
    home, folder = codex.home("CODEX_HOME", ".codex"), Path(_folder(codex))
    profiles = [home / f"{name}.config.toml" for name in codex.values("-p", "--profile")]
    model = next(filter(None, map(_model_in, [*profiles, home / "config.toml"])), UNKNOWN_MODEL)
    # A project's configuration counts only if the project is trusted.
    projects = (each / ".codex" for each in (folder, *folder.parents))
    others = {_model_in(each / "config.toml") for each in projects if each != home}
    return model if others <= {model, ""} else UNKNOWN_MODEL


def _model_in(path: Path) -> str:
    with suppress(*UNREADABLE):
        return str(read_toml(path).get("model", ""))
    return ""
