"""The JSON in the `data` columns of OpenCode's tables."""

from typing import Annotated, Any

import msgspec

from fleetglass.core.files.foreign_json import Count
from fleetglass.features.coding.records.settling import Ending
from fleetglass.features.coding.records.usage import Usage
from fleetglass.features.coding.sources.transcripts.edits import Edit
from fleetglass.features.coding.sources.transcripts.line_counts import Lines
from fleetglass.features.coding.sources.transcripts.names import tool_detail

# Milliseconds, up to the year 2255, which every backend can hold.
Instant = Annotated[int, msgspec.Meta(ge=0, le=9 * 10**12)]
# The client subtracts one of a provider's counts from another, which can leave less than nothing.
Difference = Annotated[int, msgspec.Meta(ge=-(10**11), le=10**11)] | None
# Far more than any request costs, and little enough that sums cannot overflow.
Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**6)] | None

_LINES = range(10**9)
_REJECTED = "The user rejected permission"
_ABORTED = "User aborted the command"


class Cache(msgspec.Struct, frozen=True, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(msgspec.Struct, frozen=True, gc=False):
    input: Difference = 0
    output: Difference = 0
    reasoning: Count = 0
    cache: Cache = Cache()
    # As the API gave it. The oldest versions have none.
    total: Count = None

    def counts(self, output_has_reasoning: bool) -> Usage:
        """Old versions count reasoning within `output`. The argument decides without a total."""
        input, output, reasoning = self.input or 0, self.output or 0, self.reasoning or 0
        read, write = self.cache.read or 0, self.cache.write or 0
        if self.total:
            output_has_reasoning = self.total == input + output + read + write
        if reasoning > output or not output_has_reasoning:
            output += reasoning
        if input < 0 or output < 0:
            input, output = max(input, 0), max(output, 0)
        # In the order of its fields: keywords take three times as long, for every request.
        return tuple.__new__(Usage, (input, output, read, write, 0, 0))


class MessageTime(msgspec.Struct, gc=False):
    created: Instant
    # Once its response has ended and all its tools have.
    completed: Instant | None = None


class ErrorData(msgspec.Struct, frozen=True, rename="camel"):
    status_code: int | None = None


class MessageError(msgspec.Struct):
    name: str = ""
    data: ErrorData = ErrorData()

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError"

    @property
    def failure(self) -> str:
        """The HTTP status, or else the kind of error. Empty if the user stopped the request."""
        return "" if self.is_abort else str(self.data.status_code or self.name or "_OTHER")


class ChangedFiles(msgspec.Struct, gc=False):
    """Of a prompt. It is not read, since it can hold whole files."""


class Message(msgspec.Struct, gc=False):
    """A prompt, or one request to a model with the tool calls that it led to."""

    role: str
    time: MessageTime
    agent: str = ""
    model: str = msgspec.field(default="", name="modelID")
    provider: str = msgspec.field(default="", name="providerID")
    tokens: Tokens = Tokens()
    # Zero for a model whose price the client does not know.
    cost: Dollars = 0
    finish: str | None = None
    error: MessageError | None = None
    # For a response: whether it is the summary of a compaction.
    summary: bool | ChangedFiles | None = None


class MessageEvent(msgspec.Struct):
    """A row of `event`, which keeps every version of a message."""

    info: Message


class ToolTime(msgspec.Struct, frozen=True):
    start: Instant = 0
    end: Instant = 0


class ToolState(msgspec.Struct):
    status: str = ""
    time: ToolTime = ToolTime()
    # Plugins add tools, so these two can have any shape.
    input: Any = None
    metadata: Any = None
    error: str | None = None
    output: Any = None

    def noted(self, name: str, default: object = None) -> object:
        return self.metadata.get(name, default) if isinstance(self.metadata, dict) else default

    @property
    def detail(self) -> str:
        given = self.input if isinstance(self.input, dict) else {}
        return tool_detail(given | {"file_path": given.get("filePath")}) or tool_detail(given)

    @property
    def edits(self) -> list[Edit] | None:
        """As the client counted them. None where it did not, as for a file written whole."""
        noted, found = self.noted("files") or [self.noted("filediff")], []
        for file in noted if isinstance(noted, list) else ():
            match file:
                case {"additions": int(added), "deletions": int(removed)} if (
                    added in _LINES and removed in _LINES
                ):
                    path = file.get("movePath") or file.get("filePath") or file.get("file") or ""
                    found.append(Edit(str(path), Lines(added, removed)))
        return found or None

    @property
    def ending(self) -> Ending:
        if self.status == "error":
            stopped = self.noted("interrupted") or (self.error or "").startswith(_REJECTED)
            return Ending.INTERRUPTED if stopped else Ending.ERROR
        if self.status != "completed":
            return Ending.OPEN
        # A command is `completed` however it exits. It has no code if it was stopped or timed out.
        if (code := self.noted("exit", 0)) is None and _ABORTED in str(self.output)[-200:]:
            return Ending.INTERRUPTED
        return Ending.OK if code == 0 else Ending.ERROR


class Part(msgspec.Struct):
    type: str
    # Of a text.
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    # Of a tool call.
    tool: str = ""
    call_id: str = msgspec.field(default="", name="callID")
    state: ToolState | None = None
    # Of a compaction: whether the client began it by itself.
    auto: bool | None = None
    # Of the end of a request.
    cost: Dollars = None
