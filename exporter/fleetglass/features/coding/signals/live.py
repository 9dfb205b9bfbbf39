"""A session's event log, messages between agents and agents' ends, as log entries."""

from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.signals.shapes import Attributes, Entry, LogLevel, Translation
from fleetglass.features.coding.records.events import AgentEvent, AgentMessage, Departure, Notice

_SEVERITIES = {"needs_you": LogLevel.WARN, "turn_failed": LogLevel.ERROR}


def notice_entry(notice: Notice, moment: Millis) -> Entry:
    headline = notice.event.replace("_", " ") + (f" ({notice.subject})" if notice.subject else "")
    severity = _SEVERITIES.get(notice.event, LogLevel.INFO)
    body = _body(headline, notice.detail, notice.text)
    return _entry(notice, moment, "event", severity, body, (("fleetglass.event", notice.event),))


def message_entry(message: AgentMessage, moment: Millis) -> Entry:
    body = _body(f"{message.kind} to {message.recipient}", message.summary, message.text)
    own = (
        ("fleetglass.message.recipient", message.recipient),
        ("fleetglass.message.type", message.kind),
    )
    return _entry(message, moment, "message", LogLevel.INFO, body, own)


def departure_entry(departure: Departure, moment: Millis) -> Entry:
    outcome, seconds = departure.outcome, departure.length / SECOND
    body = _body(f"{outcome} after {seconds:.0f}s", departure.reason, "")
    severity = LogLevel.ERROR if departure.crashed else LogLevel.INFO
    own = (("fleetglass.outcome", outcome), ("fleetglass.duration_seconds", seconds))
    return _entry(departure, moment, "departure", severity, body, own)


def _body(headline: str, detail: str, text: str) -> str:
    return headline + (f": {detail}" if detail else "") + (f"\n\n{text}" if text else "")


def _entry(
    event: AgentEvent, moment: Millis, kind: str, severity: LogLevel, body: str, own: Attributes
) -> Entry:
    shared = (
        ("fleetglass.record", kind),
        ("fleetglass.project", event.project),
        ("gen_ai.conversation.id", event.session),
        ("gen_ai.agent.id", event.agent),
        ("gen_ai.agent.name", event.actor_type),
    )
    at, body = Entry.time(event.at or moment, event.key), f"{event.actor_type}: {body}"
    return Entry(at, severity, body, event.trace_id, shared=shared, own=own)


TRANSLATIONS: dict[type, Translation] = {
    Notice: Translation(notice_entry),
    AgentMessage: Translation(message_entry),
    Departure: Translation(departure_entry),
}
