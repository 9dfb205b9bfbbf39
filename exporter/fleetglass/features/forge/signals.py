"""Forge agents' events and lines as log entries."""

from fleetglass.core.records.clock import Millis
from fleetglass.core.signals.shapes import Entry, LogLevel, Translation
from fleetglass.features.forge.records import ForgeEvent, ForgeLine

_WORDING = {
    "egress_blocked": ("Egress blocked", LogLevel.WARN),
    "guardrail_check": ("Guardrail", LogLevel.INFO),
    "llm_call_failed": ("Model request failed", LogLevel.ERROR),
}


def event_entry(event: ForgeEvent, moment: Millis) -> Entry:
    what, severity = _WORDING[event.event]
    return Entry(
        Entry.time(event.at or moment, event.key),
        severity,
        ": ".join(filter(None, (event.agent, what, event.subject, event.decision, event.detail))),
        event.trace_id,
        shared=(
            ("fleetglass.record", "forge_event"),
            ("fleetglass.project", event.agent),
            ("fleetglass.event", event.event),
        ),
        own=(("gen_ai.conversation.id", event.session),),
    )


def line_entry(line: ForgeLine, moment: Millis) -> Entry | None:
    if not line.text:
        return None
    severity = LogLevel.ERROR if line.failed else LogLevel.INFO
    about = ("fleetglass.record", "forge_line"), ("fleetglass.project", line.agent)
    return Entry(Entry.time(line.at or moment), severity, line.text, shared=about)


TRANSLATIONS: dict[type, Translation] = {
    ForgeEvent: Translation(event_entry),
    ForgeLine: Translation(line_entry),
}
