"""What coding agents are doing now."""

from enum import StrEnum

from fleetglass.core.privacy.content import Line, Name
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import HOUR, Millis

# The type of an agent that no other spawned.
LEAD = "lead"
# How long an agent stays on the floor once it is offline or lost.
LINGER = HOUR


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


class Forgotten(Fact, tag="forgotten"):
    """Agents that were offline by this time are off the floor until they are seen again."""

    at: Millis
