"""Which signals each kind of record becomes."""

from collections.abc import Sequence

from fleetglass.core.alerts import signals as alerts
from fleetglass.core.privacy.content import Level, withhold
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import Change
from fleetglass.core.signals import audit
from fleetglass.core.signals.catalogue import AMOUNTS
from fleetglass.core.signals.metric import Metric
from fleetglass.core.signals.shapes import Entry, Span, Translation
from fleetglass.features import modules

TRANSLATIONS: dict[type, Translation] = {
    kind: translation
    for subject in (*modules("signals"), alerts, audit)
    for kind, translation in getattr(subject, "TRANSLATIONS", {}).items()
}


def spans(changes: Sequence[Change], level: Level) -> list[Span]:
    return [
        span
        for change in changes
        if change.became_ready and (translate := TRANSLATIONS[change.new.__class__].spans)
        for span in translate(withhold(change.new, level))
    ]


def entries(changes: Sequence[Change], level: Level) -> list[Entry]:
    found = (
        TRANSLATIONS[change.new.__class__].entry(withhold(change.new, level), change.moment)
        for change in changes
        if change.became_ready
    )
    return [entry for entry in found if entry]


def amounts(change: Change) -> list[tuple[Millis, Metric, tuple[str, ...], float]]:
    """What a change adds, and when. A revision adds the difference, which may be negative."""
    new, old, translate = change.new, change.old, AMOUNTS.get(change.new.__class__)
    if translate is None or not new.at:
        return []
    if not (old and old.at):
        return [(new.at, metric, labels, value) for metric, labels, value in translate(new)]
    before = {(old.at, metric, labels): value for metric, labels, value in translate(old)}
    after = {(new.at, metric, labels): value for metric, labels, value in translate(new)}
    found = []
    for event in after | before:
        _, metric, _ = event
        if metric.additive:
            if difference := after.get(event, 0) - before.get(event, 0):
                found.append((*event, difference))
        elif event not in before:
            found.append((*event, after[event]))
    return found
