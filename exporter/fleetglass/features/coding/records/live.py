"""What coding agents are doing now, and what happens to them along the way."""

from enum import StrEnum
from typing import Self

from msgspec.structs import replace

from fleetglass.records.base import Fact, Record, Tally, Totals
from fleetglass.records.clock import HOUR, Millis
from fleetglass.records.content import Content, Line, Name

# The type of an agent that no other spawned.
LEAD = "lead"
# How long an agent stays on the floor once it is offline or lost.
LINGER = HOUR

DEPARTURE_TOTALS = Totals(
    "departure_totals", ("project", "role", "outcome"), ("agents", "millis"), counted=3
)
ENDED, CRASHED = "ended", "crashed"


class Phase(StrEnum):
    """What was last seen. `fleet.live` adds the clock, and gives the state that users see."""

    WORKING = "working"
    WAITING = "waiting"
    FINISHED = "finished"
    GONE = "gone"
    # There, with nothing to do yet.
    IDLE = "idle"
    # It vanished in the middle of its work.
    LOST = "lost"


class Presence(Fact, tag="presence"):
    """A session's lead, or one of its subagents."""

    # The subagent's id, or the session's for its lead.
    id: Name
    session: Name
    client: str
    project: Name
    actor_type: Name
    phase: Phase
    seen: Millis
    # The id of the agent that spawned it.
    parent: Name = ""
    task: Line = ""
    # The tool that is running.
    tool: Name = ""
    trace_id: bytes = b""
    # The rest is known only from hooks and status reports.
    started: Millis = 0
    # When it entered its phase.
    since: Millis = 0
    # The client's process, which was alive when last checked.
    pid: int = 0
    # What its tool is doing, or what it is waiting for.
    detail: Line = ""
    # What other agents call it in messages.
    name: Name = ""
    # Trace and span id, joined, from the session's TRACEPARENT. None until that has been looked at.
    caller: bytes | None = None

    @property
    def is_lead(self) -> bool:
        return not self.parent and (self.id == self.session or self.actor_type == LEAD)

    @property
    def has_left(self) -> bool:
        stopped = self.phase is Phase.FINISHED and not self.is_lead
        return stopped or self.phase in (Phase.GONE, Phase.LOST)

    def after_silence(self) -> Phase | None:
        """What a long silence makes of it. None where a living process explains the silence."""
        if self.phase in (Phase.GONE, Phase.LOST):
            return None
        if self.has_left:
            return Phase.GONE
        if self.pid and (self.is_lead or self.tool or self.phase is Phase.WAITING):
            return None
        # Known from its transcript alone, which is silent for as long as a tool runs.
        if self.tool and not self.started:
            return None
        return Phase.LOST if self.phase is Phase.WORKING and not self.is_lead else Phase.GONE


class OpenCall(Fact, tag="open_call"):
    """A tool call that has begun and not ended."""

    id: Name
    agent: Name
    tool: Name
    at: Millis
    trace_id: bytes
    detail: Line = ""
    # A hash of its input: all that a request for permission has to name it by.
    fingerprint: int = 0
    asked: Millis = 0
    # For a call that spawns a subagent: the type and name it asks for, and the id once started.
    child_type: Name = ""
    child_name: Name = ""
    child: Name = ""


class Channel(Fact, tag="channel"):
    """The messages that one agent on the floor has sent to one recipient."""

    sender: Name
    recipient: Name
    messages: int = 0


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


class Message(AgentEvent, tag="agent_message"):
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
    def labels(self) -> tuple[str, str, str]:
        role = LEAD if self.is_lead else "subagent"
        return self.project, role, CRASHED if self.crashed else ENDED

    def tally(self) -> Tally:
        return self.labels, (1, self.length)

    def merge(self, newer: Self) -> Self:
        """One that was given up for lost, say while the machine slept, may still end well."""
        return replace(newer, at=self.at) if self.crashed else self


class Forgotten(Fact, tag="forgotten"):
    """Agents that were offline by this time are off the floor until they are seen again."""

    at: Millis
