"""The task board's audit trail as spans and log entries. A bill has only amounts."""

from collections.abc import Iterator

from fleetglass.core.records.base import span_id
from fleetglass.core.records.clock import Millis
from fleetglass.core.signals.audit import audit_entry
from fleetglass.core.signals.shapes import Entry, Span, SpanKind, Translation
from fleetglass.features.tasks.records import TaskBill, TaskEvent


def event_entry(event: TaskEvent, moment: Millis) -> Entry:
    entry = audit_entry(event, moment)
    entry.own += (("fleetglass.project", event.project),)
    return entry


def event_spans(event: TaskEvent) -> Iterator[Span]:
    if event.trace_id and event.at:
        entry = event_entry(event, event.at)
        yield Span(
            event.trace_id,
            span_id(event.key),
            event.action,
            SpanKind.INTERNAL,
            event.at,
            event.at,
            entry.shared,
            (*entry.own, ("fleetglass.detail", event.detail)),
            parent_id=event.span_id,
        )


TRANSLATIONS: dict[type, Translation] = {
    TaskEvent: Translation(event_entry, event_spans),
    TaskBill: Translation(lambda *_: None),
}
