"""Actions as log entries."""

from fleetglass.core.records.audit import Audit
from fleetglass.core.records.clock import Millis
from fleetglass.core.signals.shapes import Entry, LogLevel, Translation


def audit_entry(audit: Audit, moment: Millis) -> Entry:
    said = " ".join(filter(None, (audit.action, audit.target)))
    return Entry(
        Entry.time(audit.at or moment, audit.key),
        LogLevel.WARN if audit.outcome != "done" else LogLevel.INFO,
        ": ".join(filter(None, (said, audit.detail, audit.error))),
        audit.trace_id,
        audit.span_id,
        (
            ("fleetglass.record", "audit"),
            ("fleetglass.action", audit.action),
            ("fleetglass.via", audit.via),
        ),
        (("fleetglass.target", audit.target), ("fleetglass.outcome", audit.outcome)),
    )


TRANSLATIONS: dict[type, Translation] = {Audit: Translation(audit_entry)}
