"""What turns, model calls and tool calls have in common."""

from typing import Self

from msgspec.structs import replace

from fleetglass.core.privacy.content import Name
from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import Millis


class Activity(Record):
    """Part of a session. It may be reported several times, each adding to what is known."""

    ended: Millis
    client: str
    session: Name
    project: Name
    # The subagent's id; empty for the session's lead.
    actor: Name
    trace_id: bytes
    # The key of the record whose span holds this one's, or zero.
    parent: int
    # Its deadline, or zero once it is finished. The rules are in `settling`.
    settles: Millis
    # The job under which the session was started. Set on intake.
    job: Name

    @property
    def end(self) -> Millis:
        return self.ended

    @property
    def ready(self) -> bool:
        return not self.settles

    @property
    def open_until(self) -> Millis:
        return self.settles

    def began_after(self, other: "Activity") -> bool:
        # A clock that was set back leaves an end before its start.
        return (self.at or 0) > max(other.at or 0, other.ended)

    def settled(self) -> Self:
        return replace(self, settles=0)
