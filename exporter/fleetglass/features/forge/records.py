"""Forge agents: how each stands, and what happens to them besides turns and calls."""

from enum import StrEnum

from fleetglass.core.privacy.content import Content, Line, Name
from fleetglass.core.records.base import Fact, Record
from fleetglass.core.records.clock import Millis


class ForgeState(StrEnum):
    """Most urgent first."""

    ERRORED = "errored"
    STARTING = "starting"
    RUNNING = "running"
    STOPPED = "stopped"


class ForgeAgent(Fact, tag="forge_agent"):
    id: Name
    workspace: Name
    model: Name
    state: ForgeState
    # When it was last started, or zero once it has been stopped.
    started: Millis = 0
    pid: int = 0
    port: int = 0
    # Why its last start failed, or why it died.
    error: Line = ""


class ForgeEvent(Record, tag="forge_event"):
    """Blocked egress, a guardrail's decision, or a failed model request."""

    agent: Name
    session: Name
    event: str
    # The domain, guardrail or model.
    subject: Name
    decision: Name
    trace_id: bytes
    detail: Line = ""


class ForgeLine(Record, tag="forge_line"):
    """An operational line of an agent's log. Forge writes tools' input and output into these."""

    agent: Name
    failed: bool
    text: Content
