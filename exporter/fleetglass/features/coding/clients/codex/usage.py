"""A rollout's model requests, each once, though most are written twice or more."""

from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.codex import mode_of
from fleetglass.features.coding.clients.codex.notes import UsageNotes
from fleetglass.features.coding.clients.codex.schema import (
    Counts,
    Info,
    Payload,
    field,
    spelt,
    text,
    usage_of,
)
from fleetglass.features.coding.sources.transcripts.thread import Recorder

METERED = frozenset(
    ("turn_context", "thread_settings_applied", "token_usage_record", "token_count")
)
# How many totals, and how many rate limits, are remembered to know a repeat by.
REMEMBERED = 32


def measure(meter: UsageNotes, kind: str, payload: Payload) -> Counts:
    """Follow one of the METERED lines. Gives the counts of a new request, if it tells of one."""
    if kind == "token_count" and payload.info:
        return _token_count(meter, payload.info, text(payload.rate_limits, "limit_id"))
    if kind == "token_usage_record" and payload.usage:
        meter.model, meter.recorded = payload.model or meter.model, True
        return payload.usage.counts()
    if kind == "turn_context":
        meter.model = payload.model or meter.model
    elif kind == "thread_settings_applied":
        # These are all of the thread's settings, so one without a tier had the standard one.
        meter.mode = mode_of(field(payload.thread_settings, "service_tier"))
    return ()


def book(
    recorder: Recorder, meter: UsageNotes, at: Millis, counts: Counts, response: str, mode: str
) -> None:
    """`mode` is for a request whose rollout records no tier."""
    if any(usage := usage_of(counts)):
        # With the counts, because a proxy may number its responses from 1 at each start.
        id = f"codex {response or at} {meter.model} {spelt(counts)}"
        call = recorder.model_call(id, at, meter.model, usage)
        call.response_id, call.reasoning = response, counts[-1]
        call.mode = mode if meter.mode is None else meter.mode


def _token_count(meter: UsageNotes, info: Info, limit: str) -> Counts:
    meter.model = info.model or meter.model
    counts = info.last_token_usage.counts() if info.last_token_usage else ()
    if info.total_token_usage:
        total = info.total_token_usage.counts()
        if _is_repeat(meter, total, counts, limit):
            return ()
        if meter.total and not any(counts):
            counts = tuple(max(now - was, 0) for now, was in zip(total, meter.total, strict=True))
        meter.total = total
    recorded, meter.recorded = meter.recorded, False
    return () if recorded else counts


def _is_repeat(meter: UsageNotes, total: Counts, last: Counts, limit: str) -> bool:
    """The line is written again whenever a rate limit is refreshed, even after newer ones."""
    mark = identity(spelt(total))
    if total == last != meter.total and not limit:
        # Old versions count from zero again when a session is resumed.
        meter.recent.clear()
    if meter.most_input is not None and total[0] > meter.most_input:
        # As nearly all are, so this saves the search.
        known, meter.most_input = False, total[0]
    else:
        known = total == meter.total or mark in meter.recent or mark in meter.by_limit.values()
    if not known:
        meter.recent.append(mark)
        del meter.recent[:-REMEMBERED]
    if limit and ((name := identity(limit)) in meter.by_limit or len(meter.by_limit) < REMEMBERED):
        meter.by_limit[name] = mark
    return known
