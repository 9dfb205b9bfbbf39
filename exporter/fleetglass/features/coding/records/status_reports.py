"""What any agent may report about itself, as it waits in the spool."""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType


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
