"""The accounts that clients print as JSON, found among the rest of a job's output."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from fleetglass.core.files.documents import UNREADABLE
from fleetglass.core.files.lines import excess, mended
from fleetglass.features.coding.actions.client_output import MAX_EVENT_BYTES
from fleetglass.features.coding.clients import Client
from fleetglass.features.coding.clients.claude_code.schema import ApiUsage, ModelUsage
from fleetglass.features.coding.records.activity import Nanos, Usage

UNKNOWN_MODEL = "unknown"

_CLUES = (b'"modelUsage"', b'"thread.started"', b'"turn.', b'"init"', b'"stats"')
# JSON on one line, or indented over several. The last of those may be still to come.
_DOCUMENT = re.compile(
    rb"^(?:[{\[]\n(?: .*\n)*+(?:[}\]]|(?P<unfinished>\Z))|[{\[].+)", re.MULTILINE
)
_MALFORMED = (*UNREADABLE, LookupError, TypeError, AttributeError)


class Account(NamedTuple):
    client: Client
    session: str
    # A price, if it gives one, and usage for each model. Codex names no model.
    models: dict[str, tuple[Nanos | None, Usage]]
    # Claude Code's totals include what a session inherited. This is its lead's in this run alone.
    own: Usage | None = None


class Printed:
    """One stream of output."""

    def __init__(self) -> None:
        self._rest = b""
        # Only a stream's first event names its session, and several clients may share a stream.
        self._begun: dict[Client, deque[str]] = {client: deque() for client in Client}

    def read(self, output: bytes | bytearray, last: bool) -> Iterator[Account]:
        # Gemini CLI's summary has no line end.
        text = (self._rest + output).replace(b"\n}", b"\n}\n") + (b"\n" if last else b"")
        end = text.rfind(b"\n") + 1
        for document in _DOCUMENT.finditer(text, 0, end):
            if document["unfinished"] is not None:
                end = document.start()
            elif any(clue in document[0] for clue in _CLUES):
                yield from self._accounts(document[0])
        self._rest = text[end:] if len(text) - end <= MAX_EVENT_BYTES else b""

    def _accounts(self, document: bytes) -> Iterator[Account]:
        if len(document) > MAX_EVENT_BYTES or excess(document):
            return
        with suppress(*_MALFORMED):
            decoded = msgspec.json.decode(mended(document))
            # With `--verbose`, Claude Code prints a list of all its events.
            for event in decoded if isinstance(decoded, list) else [decoded]:
                if account := self._account(event):
                    yield account

    def _account(self, event: Any) -> Account | None:
        kind = event.get("type")
        if kind == "result" and "modelUsage" in event:
            return _claude_account(event)
        if kind == "thread.started":
            return self._begin(Client.CODEX, event["thread_id"])
        if kind in ("turn.completed", "turn.failed"):
            session = self._begun[Client.CODEX].popleft()
            return Account(
                Client.CODEX, session, {UNKNOWN_MODEL: (None, codex_usage(event["usage"]))}
            )
        if kind == "init":
            return self._begin(Client.GEMINI_CLI, event["session_id"])
        if kind in ("result", None) and "stats" in event:
            session = self._begun[Client.GEMINI_CLI].popleft() if kind else event["session_id"]
            models = event["stats"]["models"].items()
            usage = {model: (None, _gemini_usage(stats)) for model, stats in models}
            return Account(Client.GEMINI_CLI, _id(session), dict(usage))
        return None

    def _begin(self, client: Client, session: object) -> Account:
        self._begun[client].append(_id(session))
        return Account(client, _id(session), {})


def _claude_account(result: Any) -> Account:
    models = msgspec.convert(result["modelUsage"], dict[str, ModelUsage])
    return Account(
        Client.CLAUDE_CODE,
        _id(result["session_id"]),
        {model: used.totals() for model, used in models.items()},
        msgspec.convert(result["usage"], ApiUsage).counts(),
    )


def codex_usage(counts: Any) -> Usage:
    """Its input includes what was cached, and its output includes reasoning."""
    cached, written = counts["cached_input_tokens"], counts.get("cache_write_input_tokens", 0)
    return _usage(
        counts["input_tokens"] - cached - written, counts["output_tokens"], cached, written
    )


def _gemini_usage(stats: Any) -> Usage:
    if tokens := stats.get("tokens"):
        uncached = tokens["prompt"] - tokens["cached"] + tokens["tool"]
        return _usage(uncached, tokens["candidates"] + tokens["thoughts"], tokens["cached"])
    # A stream has its thoughts only in the total.
    sent, cached = stats["input_tokens"], stats["cached"]
    return _usage(sent - cached, stats["total_tokens"] - sent, cached)


def _usage(uncached: object, output: object, cached: object, written: object = 0) -> Usage:
    usage: Usage = msgspec.convert((uncached, output, cached, written, 0, 0), Usage)
    return usage


def _id(session: object) -> str:
    if not (isinstance(session, str) and re.fullmatch(r"[\w-]{1,128}", session)):
        raise ValueError("not a session id")
    return session
