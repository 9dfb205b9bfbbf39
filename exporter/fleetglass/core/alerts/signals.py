"""Alerts as gauges, and their opening and clearing as log entries."""

from collections import Counter
from collections.abc import Iterator

from fleetglass.core.alerts import metrics
from fleetglass.core.alerts import open_alerts as book
from fleetglass.core.alerts.catalogue import KINDS
from fleetglass.core.ledger.view import View
from fleetglass.core.records import alerts
from fleetglass.core.records.alerts import AlertEvent
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.signals.metric import Sample
from fleetglass.core.signals.shapes import Entry, Severity, Translation

_LEVELS = {
    alerts.Severity.CRITICAL: Severity.ERROR,
    alerts.Severity.WARNING: Severity.WARN,
    alerts.Severity.INFO: Severity.INFO,
}


def samples(view: View) -> Iterator[Sample]:
    counts = Counter[alerts.Severity]()
    # Open ones first, so that it is cleared ones that give way at the series cap.
    for entry in sorted(book.entries(view.ledger).values(), key=lambda entry: entry.cleared):
        alert = entry.alert
        labels = alert.kind, alert.severity, alert.subject, alert.id, alert.place
        yield metrics.ALERT, labels, not entry.cleared
        if not entry.cleared:
            counts[alert.severity] += 1
            since = alert.since or entry.opened
            yield metrics.ALERT_SINCE, (*labels, alert.detail), since / SECOND
    for severity in alerts.Severity:
        yield metrics.ALERTS_OPEN, (severity,), counts[severity]


def event_entry(event: AlertEvent, moment: Millis) -> Entry:
    what = f"{event.kind} for {event.subject} {event.id}"
    said = [f"Opened: {what}.", event.detail and f"{event.detail}."]
    if kind := KINDS.get(event.kind):
        said += [kind.summary, kind.next_step]
    return Entry(
        moment * 1_000_000,
        _LEVELS[event.severity] if event.opened else Severity.INFO,
        " ".join(filter(None, said)) if event.opened else f"Cleared: {what}.",
        b"",
        b"",
        (
            ("fleetglass.record", "alert"),
            ("fleetglass.alert", event.kind),
            ("fleetglass.alert.severity", str(event.severity)),
            ("fleetglass.alert.state", "open" if event.opened else "cleared"),
        ),
        (("fleetglass.alert.id", event.id), ("fleetglass.place", event.place)),
    )


TRANSLATIONS: dict[type, Translation] = {AlertEvent: Translation(event_entry)}
