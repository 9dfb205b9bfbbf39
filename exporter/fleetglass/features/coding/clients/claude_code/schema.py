"""The fields that we read. The decoder skips all others, tool results above all."""

import json
from typing import Annotated, Any

import msgspec

from fleetglass.core.files.foreign_json import Count, Time
from fleetglass.core.files.json_lines import JsonLines
from fleetglass.features.coding.records.usage import DOLLAR, Nanos, Usage

Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**6)]


class _Fields(msgspec.Struct, gc=False):
    pass


class _CamelFields(msgspec.Struct, gc=False, rename="camel"):
    pass


class CacheWrites(_Fields):
    ephemeral_1h_input_tokens: Count = 0


class ServerTools(_Fields):
    web_search_requests: Count = 0


class OutputDetails(_Fields):
    thinking_tokens: Count = 0


class ApiUsage(_Fields):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_creation: CacheWrites | None = None
    server_tool_use: ServerTools | None = None
    output_tokens_details: OutputDetails | None = None
    speed: str | None = None
    inference_geo: str | None = None
    # The steps in which the model gave the response, each of which has the last two fields.
    iterations: "list[ApiUsage] | None" = None
    type: str | None = None
    model: str | None = None

    def counts(self) -> Usage:
        # Trust the total: in messages kept across a compaction, a fork zeroes it but not its parts.
        written = self.cache_creation_input_tokens or 0
        for_an_hour = self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens
        for_an_hour = min(for_an_hour, written) if for_an_hour else 0
        counts = (
            self.input_tokens or 0,
            self.output_tokens or 0,
            self.cache_read_input_tokens or 0,
            written - for_an_hour,
            for_an_hour,
            (self.server_tool_use.web_search_requests or 0) if self.server_tool_use else 0,
        )
        # `Usage(...)` takes twice as long, and this runs for every response.
        return tuple.__new__(Usage, counts)

    def mode(self) -> str:
        fast, in_us = self.speed == "fast", self.inference_geo == "us"
        return "fast us" if fast and in_us else "fast" if fast else "us" if in_us else ""


class Block(_Fields):
    type: str = ""
    # Decoded only when it is wanted.
    text: msgspec.Raw = msgspec.Raw(b'""')
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = False
    content: msgspec.Raw = msgspec.Raw(b'""')

    @property
    def said(self) -> str:
        text = json.loads(str(self.text, "utf-8", "replace"))
        return text.encode(errors="replace").decode() if isinstance(text, str) else ""


class ApiMessage(_Fields):
    id: str = ""
    model: str = ""
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: ApiUsage | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n\n".join(filter(None, (block.said for block in self.content)))
        return self.content or ""


class Exchange(_CamelFields):
    """One side of a request that is no part of the conversation, such as a compaction."""

    model: str = ""
    request_id: str = ""
    usage: ApiUsage | None = None


class Attachment(_Fields):
    type: str = ""
    sent: Exchange | bool | None = None
    came: Exchange | None = None


class ModelUsage(_CamelFields):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    for_an_hour: Count = msgspec.field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Count = 0
    cost: Dollars = msgspec.field(default=0, name="costUSD")

    def totals(self) -> tuple[Nanos, Usage]:
        usage = ApiUsage(
            self.input_tokens,
            self.output_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
            CacheWrites(self.for_an_hour),
            ServerTools(self.web_search_requests),
        )
        return round(self.cost * DOLLAR), usage.counts()


class NestedProgress(_CamelFields):
    """Older versions nest a subagent's lines in its parent's transcript."""

    agent_id: str = ""
    message: "ClaudeLine | str | None" = None


class Worktree(_CamelFields):
    original_cwd: str = ""


class ClaudeLine(_CamelFields):
    # Those of a response come first, in the order of writing, in which they are found soonest.
    is_sidechain: bool = False
    agent_id: str = ""
    message: ApiMessage | str | None = None
    request_id: str | None = ""
    type: str = ""
    uuid: str = ""
    timestamp: Time = None
    cwd: str = ""
    session_id: str = ""
    git_branch: str | None = None
    subtype: str = ""
    request_session_id: str = ""
    prompt_id: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    worktree_session: Worktree | None = None
    api_error_status: int | None = None
    is_api_error_message: bool = False
    quota_limits: Any = None
    cost: Dollars | None = msgspec.field(default=None, name="costUSD")
    ai_title: str = ""
    custom_title: str = ""
    attribution_skill: str | None = None
    attribution_mcp_server: str | None = None
    attribution_agent: str | None = None
    # Each tool has its own shape for this.
    tool_use_result: msgspec.Raw = msgspec.Raw()
    tool_use_id: str = ""
    attachment: Attachment | None = None
    data: NestedProgress | None = None
    total_cost: Dollars = msgspec.field(default=0, name="totalCostUSD")
    start_time: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0
    model_usage: dict[str, ModelUsage] | None = None


LINES = JsonLines(ClaudeLine)


class SubagentMeta(_CamelFields):
    agent_type: str = "subagent"
    description: str = ""
    tool_use_id: str = ""
    parent_agent_id: str = ""
    spawn_depth: int = 1
