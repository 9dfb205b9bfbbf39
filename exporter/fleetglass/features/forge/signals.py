"""Forge agents as gauges, and their events and lines as log entries."""

from collections import Counter
from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.signals.metric import Sample
from fleetglass.core.signals.shapes import Entry, Severity, Translation
from fleetglass.features.forge import metrics
from fleetglass.features.forge.records import ForgeAgent, ForgeEvent, ForgeLine, ForgeState

_WORDING = {
    "egress_blocked": ("Egress blocked", Severity.WARN),
    "guardrail_check": ("Guardrail", Severity.INFO),
    "llm_call_failed": ("Model request failed", Severity.ERROR),
}


def samples(view: View) -> Iterator[Sample]:
    agents = view.facts_from("forge", ForgeAgent)
    counts = Counter(agent.state for agent in agents)
    for state in ForgeState if agents else ():
        yield metrics.FORGE_AGENTS, (state,), counts[state]
    for agent in agents:
        row = agent.id, agent.workspace, agent.model, agent.state, agent.error
        yield metrics.FORGE_AGENT, row, agent.started / SECOND


def event_entry(event: ForgeEvent, moment: Millis) -> Entry:
    what, severity = _WORDING[event.event]
    return Entry(
        (event.at or moment) * 1_000_000 + event.key % 1_000_000,
        severity,
        ": ".join(filter(None, (event.agent, what, event.subject, event.decision, event.detail))),
        event.trace_id,
        b"",
        (
            ("fleetglass.record", "forge_event"),
            ("fleetglass.project", event.agent),
            ("fleetglass.event", event.event),
        ),
        (("gen_ai.conversation.id", event.session),),
    )


def event_amounts(event: ForgeEvent) -> Iterator[Sample]:
    yield metrics.FORGE_EVENTS_AMOUNT, (event.agent, event.event, event.decision), 1


def line_entry(line: ForgeLine, moment: Millis) -> Entry | None:
    if not line.text:
        return None
    severity = Severity.ERROR if line.failed else Severity.INFO
    about = ("fleetglass.record", "forge_line"), ("fleetglass.project", line.agent)
    return Entry((line.at or moment) * 1_000_000, severity, line.text, b"", b"", about)


TRANSLATIONS: dict[type, Translation] = {
    ForgeEvent: Translation(event_entry, amounts=event_amounts),
    ForgeLine: Translation(line_entry),
}
