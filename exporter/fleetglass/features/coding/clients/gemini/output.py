"""The usage that a headless Gemini CLI prints, in one summary or at the end of a stream."""

from typing import Any

import msgspec

from fleetglass.features.coding.clients.accounts import Account, AccountReader, session_id
from fleetglass.features.coding.clients.gemini.schema import GeminiTokens
from fleetglass.features.coding.records.usage import Usage


class GeminiAccounts(AccountReader):
    clues = (b'"init"', b'"stats"')

    def read(self, event: Any) -> Account | None:
        if (kind := event.get("type")) == "init":
            return self.begin(event["session_id"])
        if kind not in ("result", None) or "stats" not in event:
            return None
        session = self.begun.popleft() if kind else session_id(event["session_id"])
        models = event["stats"]["models"].items()
        return Account(session, {model: (None, _usage(stats)) for model, stats in models})


def _usage(stats: Any) -> Usage:
    if not (tokens := stats.get("tokens")):
        # A stream has its thoughts only in the total.
        sent, total = stats["input_tokens"], stats["total_tokens"]
        tokens = {"prompt": sent, "cached": stats["cached"], "candidates": total - sent}
    return msgspec.convert(tokens, GeminiTokens).counts()
