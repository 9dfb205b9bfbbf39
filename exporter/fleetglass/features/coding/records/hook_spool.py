"""The files in the spool's `hooks` folder. Each is one event, dated by its modification time.

The hook writes `SLOT.event`: five fields, each ended by a NUL. They are the hook's PID, the
client's PID, TRACEPARENT, the fields of the payload that are needed, and an empty one. The script
of 0.2.0 put the head of the whole payload in the fourth, and the tail of the rest in the fifth.
The sidecar writes `*.status`, which appears whole and holds a StatusReport.
"""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

FOLDER = "hooks"
EVENT, STATUS = ".event", ".status"
FIELDS = 5
# With no free slot, the hook writes a client's event over its last, in `PID.latest`.
LATEST = ".latest"
# How the names begin of the events that a script with no age limit left.
INHERITED = "inherited-"

# Empty files, each of which says that any client's events may be missing.
# Some were not written at all, up to this file's time.
FULL = "full"
# The oldest were deleted for their age.
EXPIRED = "expired"
# The hook was taken out, and what waited was deleted.
UNINSTALLED = "uninstalled"

# How many events can wait: days of work for a busy user. A prime, which spreads strides well.
SLOTS = 20_011
# How long they can wait: an exporter may be off for a holiday week.
KEPT_DAYS = 7
# A payload can hold megabytes of file contents. What we read is at its start, and in a few fields
# at its very end.
HEAD_BYTES = 16_384
TAIL_BYTES = 512


class ToolDetail(msgspec.Struct):
    summary: str | None = None
    meta: dict[str, Any] | None = None


class PastTool(msgspec.Struct):
    tool: str
    # ISO 8601, or milliseconds since the epoch.
    timestamp: str | int | None = None
    detail: ToolDetail | str | None = None


class Status(msgspec.Struct, rename="camel"):
    """What any agent may say about itself. A field that is left out keeps its value."""

    status: Literal["active", "idle", "offline"] | None = None
    current_task: str | UnsetType | None = UNSET
    current_tool: str | UnsetType | None = UNSET
    agent_type: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    parent_agent_id: str | None = None
    hook_event: str | None = None
    tool_name: str | None = None
    tool_detail: ToolDetail | None = None
    last_message: str | None = None
    awaiting_user: bool | None = None
    awaiting_message: str | None = None
    transcript_tools: list[PastTool] | None = None


class StatusReport(msgspec.Struct):
    agent: str
    status: Status
