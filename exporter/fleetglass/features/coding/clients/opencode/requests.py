"""What the assistant's messages say of their requests."""

import re
from functools import cache

from fleetglass.core.records.base import identity
from fleetglass.features.coding.clients.figures import stated_price
from fleetglass.features.coding.clients.opencode.database import Rows, Session
from fleetglass.features.coding.clients.providers import provider_name
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.records.activity.model_calls import COPIED, UNTYPED
from fleetglass.features.coding.sources.transcripts.thread import Thread

# The first version that takes reasoning out of `output`.
SEPARATES_REASONING = (1, 3, 16)


def calls_in(rows: Rows, session: Session, thread: Thread, client: str) -> dict[str, ModelCall]:
    """By the id of each message, and without a place in a trace.

    A message has none while it has no usage, or if it asked no model.
    """
    calls, is_old = {}, _is_old(session.version)
    for id, message in rows:
        if not message or message.role != "assistant":
            continue
        at, error, provider = message.time.created, message.error, message.provider
        # Google's API itself has always counted reasoning apart.
        usage = message.tokens.counts(is_old and not provider.startswith("google"))
        failure = error.failure if error else ""
        if not (failure or any(usage)):
            continue
        is_copy = at < session.created
        calls[id] = call = ModelCall(
            key=identity(f"call opencode {at} {message.model} {usage.context} {usage.output}"),
            at=at,
            ended=at,
            client=client,
            session=thread.session,
            project=thread.project,
            actor=thread.actor,
            trace_id=b"",
            parent=0,
            settles=0,
            job="",
            model=message.model or "unknown",
            usage=usage,
            segment=COPIED if is_copy else 0,
            # Two requests that are alike in all else still count as two.
            request=0 if is_copy else identity(id),
        )
        # With more than 15 keywords, Python builds a dict for the call, which is six times slower.
        call.stop_reason, call.error = message.finish or "", failure
        call.reasoning, call.stated = message.tokens.reasoning or 0, stated_price(message.cost)
        call.provider = provider_name(provider)
        if thread.actor:
            call.subagent = message.agent or UNTYPED
    return calls


@cache
def _is_old(version: str) -> bool:
    """Builds that are not releases are numbered 0.0.0, and taken to be recent."""
    numbers = tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
    return (0, 0, 0) < numbers < SEPARATES_REASONING
