"""What happens to coding agents along the way."""

from typing import NamedTuple, Self

from msgspec.structs import replace

from fleetglass.core.privacy.content import Content, Line, Name
from fleetglass.core.records.base import Record, Tally, Totals
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.records.live import LEAD

ENDED, CRASHED = "ended", "crashed"


class Departures(NamedTuple):
    agents: int = 0
    millis: Millis = 0


_LABELS = ("project", "role", "outcome")
DEPARTURE_TOTALS = Totals("departure_totals", labels=_LABELS, values=Departures, counted=(_LABELS,))


class AgentEvent(Record):
    """Something in the life of a lead or subagent."""

    agent: Name
    session: Name
    project: Name
    actor_type: Name
    trace_id: bytes


class Notice(AgentEvent, tag="agent_notice"):
    """A line of a session's event log."""

    event: str
    # One word from the client, such as a reason, a model or a tool.
    subject: Name = ""
    detail: Line = ""
    text: Content = ""


class AgentMessage(AgentEvent, tag="agent_message"):
    recipient: Name
    kind: Name
    summary: Line = ""
    text: Content = ""


class Departure(AgentEvent, tag="agent_departure"):
    """An agent ended at `at`."""

    totals = DEPARTURE_TOTALS

    is_lead: bool
    length: Millis
    crashed: bool
    reason: Name = ""

    @property
    def outcome(self) -> str:
        return CRASHED if self.crashed else ENDED

    def tally(self) -> Tally:
        role = LEAD if self.is_lead else "subagent"
        return (self.project, role, self.outcome), Departures(agents=1, millis=self.length)

    def merge(self, newer: Self) -> Self:
        """One that was given up for lost, say while the machine slept, may still end well."""
        return replace(newer, at=self.at) if self.crashed else self
