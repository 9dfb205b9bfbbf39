"""A finished work item as a span with its wait, and as a log entry."""

from collections.abc import Iterator

from fleetglass.core.records.base import identity, span_id
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.signals.shapes import Attributes, Entry, LogLevel, Span, SpanKind, Translation
from fleetglass.features.work.records.items import FinishedWork


def work_spans(work: FinishedWork) -> Iterator[Span]:
    if work.at is None:
        return
    start = min(filter(None, (work.created, work.started, work.at)))
    name = " ".join(filter(None, (work.board.upper(), work.agent)))
    error = (work.result or "failed") if work.outcome == "failed" else ""
    ids, kind = (work.trace_id, work.span_id), SpanKind.INTERNAL
    yield Span(*ids, name, kind, start, work.at, _shared(work), _own(work), error, work.links)
    if (wait := work.wait) is not None:
        yield Span(
            work.trace_id,
            span_id(identity(f"wait {work.key}")),
            "WAIT",
            kind,
            start,
            start + wait,
            (("fleetglass.record", "work_wait"), ("fleetglass.work.board", str(work.board))),
            (("fleetglass.work.id", work.id),),
            parent_id=work.span_id,
        )


def work_entry(work: FinishedWork, moment: Millis) -> Entry:
    title = f" ({work.title})" if work.title else ""
    result = f": {work.result}" if work.result else ""
    return Entry(
        Entry.time(min(work.at or moment, moment)),
        LogLevel.ERROR if work.outcome == "failed" else LogLevel.INFO,
        f"{work.board} {work.id}{title} {work.outcome}{result}",
        work.trace_id,
        work.span_id,
        _shared(work),
        _own(work),
    )


def _shared(work: FinishedWork) -> Attributes:
    return (
        ("fleetglass.record", "work"),
        ("gen_ai.agent.name", work.agent),
        ("fleetglass.work.board", str(work.board)),
        ("fleetglass.work.place", work.place),
        ("fleetglass.work.priority", work.priority),
        ("fleetglass.outcome", work.outcome),
        ("error.type", "_OTHER" if work.outcome == "failed" else None),
    )


def _own(work: FinishedWork) -> Attributes:
    wait, duration = work.wait, work.duration
    return (
        ("fleetglass.work.id", work.id),
        ("fleetglass.work.title", work.title),
        ("fleetglass.work.result", work.result),
        ("fleetglass.work.wait_seconds", None if wait is None else wait / SECOND),
        ("fleetglass.duration_seconds", None if duration is None else duration / SECOND),
        ("fleetglass.handoff.sender", work.sender),
        ("fleetglass.handoff.thread", work.thread),
    )


TRANSLATIONS: dict[type, Translation] = {FinishedWork: Translation(work_entry, work_spans)}
