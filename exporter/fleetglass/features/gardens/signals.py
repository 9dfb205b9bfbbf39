"""A garden's events, and the invocations of its dashboard, as log entries."""

from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.signals.shapes import Entry, LogLevel, Translation
from fleetglass.features.gardens.records.garden import GardenEvent
from fleetglass.features.gardens.records.invocations import DashboardRun

_TROUBLE = {"SystemError": LogLevel.ERROR, "ConversationHopQueueFailed": LogLevel.WARN}


def event_entry(event: GardenEvent, moment: Millis) -> Entry:
    return Entry(
        # Times are whole seconds. The number keeps a second's events in their order.
        Entry.time(event.at or moment, event.number),
        _TROUBLE.get(event.kind, LogLevel.INFO),
        f"{event.kind} {event.words}".strip(),
        event.trace_id,
        event.span_id,
        (
            ("fleetglass.record", "garden_event"),
            ("fleetglass.garden", event.garden),
            ("fleetglass.event.type", event.kind),
            ("fleetglass.actor", event.actor),
        ),
        (
            ("fleetglass.goal.id", event.goal),
            ("fleetglass.goal.type", event.goal_type),
            ("fleetglass.goal.subtype", event.goal_subtype),
            ("fleetglass.goal.status", event.to_status),
            ("cicd.pipeline.run.id", event.run),
            ("gen_ai.conversation.id", event.conversation),
            ("fleetglass.checkpoint.id", event.checkpoint),
            ("fleetglass.invocation.id", event.invocation),
        ),
    )


def invocation_entry(call: DashboardRun, moment: Millis) -> Entry:
    said = f"{call.id}: {call.outcome} after {call.wall / SECOND:g}s, renders={call.renders}"
    return Entry(
        Entry.time(min(call.end or moment, moment)),
        LogLevel.ERROR if call.outcome == "failure" else LogLevel.INFO,
        f"{said} {call.error}".strip(),
        shared=(
            ("fleetglass.record", "invocation"),
            ("fleetglass.garden", call.garden),
            ("fleetglass.actor", call.actor),
            ("fleetglass.outcome", call.outcome),
            ("fleetglass.invocation.mode", call.mode),
        ),
        own=(
            ("fleetglass.invocation.id", call.id),
            ("fleetglass.invocation.root", call.root),
            ("fleetglass.invocation.tty", call.tty),
            ("fleetglass.invocation.refresh_seconds", call.refresh_seconds),
            ("fleetglass.invocation.renders", call.renders),
            ("fleetglass.duration_seconds", call.wall / SECOND),
            ("fleetglass.goal.id", call.goal),
            ("cicd.pipeline.run.id", call.run),
        ),
    )


TRANSLATIONS: dict[type, Translation] = {
    GardenEvent: Translation(event_entry),
    DashboardRun: Translation(invocation_entry),
}
