"""What a client's printed account says of the one invocation that printed it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import FileIO
from itertools import chain
from operator import ge
from pathlib import Path

from fleetglass.core.records.clock import Millis, wall_clock
from fleetglass.features.coding.clients import Client
from fleetglass.features.jobs.actions.job_clients import codex
from fleetglass.features.jobs.actions.job_clients.invocation import Invocation, Invocations
from fleetglass.features.jobs.actions.job_clients.printed import UNKNOWN_MODEL, Account, Printed
from fleetglass.features.jobs.records.spooled import Spent

# Of a file, at one look.
MAX_READ_BYTES = 16 << 20

_RESUMING = ("-c", "--continue", "-r", "--resume", "--from-pr")


class Spending:
    """Only what a client of the job printed counts, and not an old result that the job shows."""

    def __init__(self, invocations: Invocations) -> None:
        self._invocations = invocations
        self._streams: dict[int, Printed] = defaultdict(Printed)
        self._files: dict[Invocation, tuple[FileIO, Printed]] = {}
        # A script may print an account twice.
        self._seen: set[tuple[Millis, str]] = set()

    def read(
        self, output: Mapping[int, bytearray], last: bool
    ) -> Iterator[tuple[Invocation, str, list[Spent]]]:
        """For each account: who printed it, the session that it names, and what was spent."""
        for account in chain(self._passed_on(output, last), self._redirected()):
            author = self._author(account)
            if author and (key := (author.since, repr(account))) not in self._seen:
                self._seen.add(key)
                at = author.until - 1 if author.until else wall_clock()
                yield author, account.session, list(_spent(author, account, at))

    def _passed_on(self, output: Mapping[int, bytearray], last: bool) -> Iterator[Account]:
        for stream in sorted({*output, *self._streams}):
            yield from self._streams[stream].read(output.get(stream, b""), last)

    def _redirected(self) -> Iterator[Account]:
        """Each file is held open, because a script may delete it as soon as its client ends."""
        for invocation in self._invocations.running:
            if redirection := invocation.redirection:
                invocation.redirection = None
                with suppress(OSError):
                    file = FileIO(redirection[0])
                    file.seek(redirection[1])
                    self._files[invocation] = file, Printed()
        for invocation, (file, printed) in list(self._files.items()):
            ended = not invocation.processes
            yield from printed.read(file.read(MAX_READ_BYTES), ended)
            if ended:
                self._files.pop(invocation)[0].close()

    def _author(self, account: Account) -> Invocation | None:
        """The newest that is known to have its session, or else to have none."""
        everyone = [*self._invocations.ended, *self._invocations.running]
        able = [each for each in everyone if each.client is account.client and each.prints_json]
        known = [each for each in able if account.session in each.sessions]
        nameless = [each for each in able if not each.sessions]
        return max(known or nameless, key=lambda each: each.since, default=None)


def _spent(invocation: Invocation, account: Account, at: Millis) -> Iterator[Spent]:
    session, models = account.session, account.models
    unsaved = invocation.has("--no-session-persistence", "--ephemeral")
    if account.client is Client.CODEX:
        models = {
            codex.model_of(invocation): (None, codex.own_usage(invocation, usage))
            for _, usage in models.values()
        }
    elif (
        account.own and invocation.has(*_RESUMING) and (unsaved or invocation.has("--fork-session"))
    ):
        # Its totals include what it inherited.
        models = {_lead_model(account): (None, account.own)}
        # Otherwise the transcript of its earlier runs would be taken to cover this one.
        session = f"{session}-{at}" if unsaved else session
    folder, saved_in = _text(invocation.workplace), "" if unsaved else _text(invocation.home)
    for model, (stated, usage) in models.items():
        if stated or any(usage):
            yield Spent(session, at, account.client, folder, model, usage, stated, saved_in)


def _lead_model(account: Account) -> str:
    """The one model whose totals are large enough to hold the lead's usage."""
    own = (account.own or ())[:3]
    able = [model for model, (_, usage) in account.models.items() if all(map(ge, usage, own))]
    return able[0] if len(able) == 1 else UNKNOWN_MODEL


def _text(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
