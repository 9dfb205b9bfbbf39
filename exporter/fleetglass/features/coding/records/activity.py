"""What coding agents do: turns, and the model calls and tool calls within them."""

from bisect import bisect_left
from enum import IntEnum, StrEnum
from typing import Any, Self

from msgspec.structs import replace

from fleetglass.core.privacy.content import Content, Line, Name
from fleetglass.core.records.base import Record, Tally, Totals
from fleetglass.core.records.clock import Millis

# Money is whole billionths of a dollar, so that sums are exact.
Nanos = int
DOLLAR = 1_000_000_000

# Every context size above which some price list charges more.
CONTEXT_BANDS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)

TOKEN_KINDS = ("input", "output", "cache_read", "write_5m", "write_1h", "searches")
_SPENT_ON = ("project", "model", "repository", "copied")
USAGE_TOTALS = Totals(
    "usage_totals",
    (*_SPENT_ON, "job", "client", "session", "segment", "mode", "band"),
    ("requests", *TOKEN_KINDS, "cost", "remainder", "unpriced", "saved"),
    counted=len(_SPENT_ON),
    also_counted=("job", "copied"),
)
TOOL_TOTALS = Totals(
    "tool_totals",
    ("project", "tool", "outcome", "repository", "copied"),
    ("calls", "millis"),
    counted=5,
)

# Uncached input, output, cache reads, 5-minute and 1-hour cache writes, and web searches.
Usage = tuple[int, int, int, int, int, int]
NO_USAGE: Usage = (0, 0, 0, 0, 0, 0)

# An id this long is random or holds a time. A gateway's shorter ones may repeat at any moment.
UNIQUE_ID_CHARS = 16

# The segment of a model call that was only seen as a copy in another session's transcript.
COPIED = -1
# The segment of usage that a runner reported, which no exit of the client accounts for.
UNTRANSCRIBED = -2


def context_of(usage: Usage) -> int:
    """All the tokens that a request sent, cached or not."""
    return usage[0] + usage[2] + usage[3] + usage[4]


def band_of(context: int) -> int:
    """The largest of the context bands that it exceeds."""
    index = bisect_left(CONTEXT_BANDS, context)
    return CONTEXT_BANDS[index - 1] if index else 0


class Ending(StrEnum):
    OPEN = ""
    OK = "ok"
    ERROR = "error"
    INTERRUPTED = "interrupted"
    LOST = "lost"
    # It ended, but the event that said how was dropped.
    UNKNOWN = "unknown"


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
    # While more may be learnt about it: the time at which we stop waiting. Then zero.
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


class Turn(Activity, tag="turn"):
    """A lead's work on one prompt, or a subagent's on its task."""

    actor_type: Name = ""
    ending: Ending = Ending.OPEN
    task: Line = ""
    prompt: Content = ""
    reply: Content = ""
    # The span that started the session, where that is outside it. Set on intake.
    caller: bytes = b""
    # Whether the last thing seen was a reply. Older clients never say that one is the last.
    replied: bool = False
    # A prompt that is kept until a model answers it. Only that makes it a turn.
    unanswered: bool = False
    # Whether its client exported a span for it, so that ours would be a second.
    traced: bool = False
    # Set on intake: its project's `owner/name`, and whether it was copied from another machine.
    repository: Name = ""
    copied: bool = False

    @property
    def ready(self) -> bool:
        return not (self.settles or self.unanswered)

    def settled(self) -> Self:
        ending = self.ending or (Ending.OK if self.replied else Ending.LOST)
        return replace(self, settles=0, ending=ending)

    def merge(self, newer: Self) -> Self:
        if self.unanswered:
            return replace(newer, prompt=newer.prompt or self.prompt)
        if newer.unanswered or (self.ready and newer.ended <= self.ended):
            return self
        return replace(
            newer,
            settles=self.settles and newer.settles,
            copied=self.copied,
            task=newer.task or self.task,
            prompt=newer.prompt or self.prompt,
            reply=newer.reply or self.reply,
        )


class Basis(IntEnum):
    # One request, from a transcript.
    ITEMISED = 0
    # What the client counted beyond its itemised requests.
    REMAINDER = 1
    # A whole run's usage, where there is no transcript.
    REPORTED = 2


class ModelCall(Activity, tag="call"):
    totals = USAGE_TOTALS

    model: Name
    usage: Usage
    # How many times the client had exited this session before.
    segment: int = 0
    # What raises its price: "fast", "us", both or neither.
    mode: str = ""
    response_id: str = ""
    stop_reason: Name = ""
    # When the request was sent, if known. `at` is when its answer began.
    sent: Millis = 0
    reasoning: int = 0
    error: Name = ""
    basis: Basis = Basis.ITEMISED
    # The price that its source gives.
    stated: Nanos | None = None
    # Set on intake. The cost is None while the model has no price.
    cost: Nanos | None = None
    saved: Nanos = 0
    # Where the client's name does not tell.
    provider: str = ""
    traced: bool = False
    repository: Name = ""
    copied: bool = False
    # A gateway can give many responses one id. They differ in the identity of their request's id
    # or, where they have none, in that of their first line.
    request: int = 0
    line: int = 0
    # For a response that the model gave in several steps, the largest context among them.
    context: int = 0

    @property
    def origin(self) -> int:
        return self.request or self.line

    @property
    def band(self) -> int:
        """A sum of requests has none."""
        return 0 if self.basis else band_of(self.context or context_of(self.usage))

    @property
    def labels(self) -> tuple[Any, ...]:
        """Those of USAGE_TOTALS."""
        return (
            self.project,
            self.model,
            self.repository,
            "true" if self.copied else "",
            self.job,
            self.client,
            self.session,
            self.segment,
            self.mode,
            self.band,
        )

    def differs_from(self, newer: Self) -> bool:
        if self.origin == newer.origin or not newer.origin:
            return False
        if not self.origin:
            # It is a parent's note of its subagent's response, or from an earlier release.
            is_note = self.actor and self.segment == COPIED
            return not is_note and newer.began_after(self)
        same_context = context_of(self.usage) == context_of(newer.usage)
        if not (self.request or newer.request):
            if len(self.response_id) < UNIQUE_ID_CHARS or self.actor != newer.actor:
                return True
            # A copy may lack a response's first line, and a replay has new times.
            overlap = not (newer.began_after(self) or self.began_after(newer))
            return not (overlap or (same_context and self.session == newer.session))
        # A subagent's transcript can replay a message of its parent's under a new request id.
        alike = same_context or self.at == newer.at
        return not (alike and bool(self.actor) != bool(newer.actor))

    def tally(self) -> Tally | None:
        usage, cost = self.usage, self.cost
        if not (cost or any(usage)):
            return None
        unpriced = sum(usage[:5]) if cost is None else 0
        if self.basis is Basis.REMAINDER:
            return self.labels, (0, *NO_USAGE, cost or 0, cost or 0, unpriced, 0)
        return self.labels, (1, *usage, cost or 0, 0, unpriced, self.saved)

    def merge(self, newer: Self) -> Self:
        """A response is written once for each block, and again in each fork. The fullest counts."""
        if self.basis:
            return replace(newer, copied=self.copied)
        if bool(self.actor) != bool(newer.actor):
            # Subagents' transcripts can replay a message of their parent's.
            best = newer if self.actor else self
        elif self.segment == COPIED != newer.segment:
            best = newer if sum(newer.usage) >= sum(self.usage) else self
        else:
            best = self if sum(self.usage) >= sum(newer.usage) else newer
            if best is newer:
                best = replace(newer, session=self.session, segment=self.segment, job=self.job)
                best.project, best.repository = self.project, self.repository
        return replace(
            best,
            at=min(self.at or 0, newer.at or 0),
            ended=max(self.ended, newer.ended),
            settles=self.settles and newer.settles,
            stop_reason=best.stop_reason or newer.stop_reason,
            copied=self.copied,
        )


class ToolCall(Activity, tag="tool"):
    totals = TOOL_TOTALS

    tool: Name
    call_id: str
    detail: Line = ""
    ending: Ending = Ending.OPEN
    # From hooks: when permission was asked for, and how long the tool itself ran.
    asked: Millis = 0
    took: Millis | None = None
    # True while only hooks have reported it. A transcript knows its place in the trace better.
    heard_only: bool = False
    traced: bool = False
    repository: Name = ""
    copied: bool = False
    # The identity of its line, where its id is too short to be unique.
    line: int = 0
    # An earlier release took it for a call, and it is none.
    withdrawn: bool = False

    @property
    def origin(self) -> int:
        return self.line

    def differs_from(self, newer: Self) -> bool:
        if self.line and newer.line:
            return self.line != newer.line
        return bool(newer.line) and not self.heard_only and newer.began_after(self)

    @property
    def duration(self) -> Millis:
        """Without the wait for permission."""
        if self.took is not None:
            return self.took
        return max((self.asked or self.ended) - (self.at or 0), 0)

    @property
    def waited(self) -> Millis:
        """For permission. No event marks the answer, so it is what the tool did not use."""
        return max(self.ended - (self.took or 0) - self.asked, 0) if self.asked else 0

    def settled(self) -> Self:
        return replace(self, settles=0, ending=self.ending or Ending.LOST)

    def tally(self) -> Tally | None:
        if self.settles or self.withdrawn:
            return None
        labels = self.project, self.tool, self.ending, self.repository, "true" * self.copied
        return labels, (1, self.duration)

    def merge(self, newer: Self) -> Self:
        def rank(call: ToolCall) -> tuple[bool, bool]:
            return not call.heard_only, call.ending not in (
                Ending.OPEN,
                Ending.LOST,
                Ending.UNKNOWN,
            )

        best, other = (newer, self) if rank(newer) > rank(self) else (self, newer)
        return replace(
            best,
            ended=best.ended if best.ending else max(best.ended, other.ended),
            ending=best.ending or other.ending,
            settles=self.settles and newer.settles and best.settles,
            detail=best.detail or other.detail,
            asked=best.asked or other.asked,
            took=other.took if best.took is None else best.took,
            copied=self.copied,
        )


# Each has `repository` and `copied`, which the base class cannot: fields can only be added last.
AnyActivity = Turn | ModelCall | ToolCall
