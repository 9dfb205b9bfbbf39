"""What is remembered about a rollout from one reading to the next. None of it is users' text."""

import msgspec

from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.codex.schema import Counts
from fleetglass.features.coding.records.activity import ToolCall
from fleetglass.features.coding.records.settling import Ending

# The oldest rollouts name no model.
FIRST_MODEL = "gpt-5"


class UsageNotes(msgspec.Struct, array_like=True, gc=False):
    model: str = FIRST_MODEL
    # None until the rollout records a tier.
    mode: str | None = None
    # The thread's running total. Empty while it includes an unknown amount of its parent's.
    total: Counts = (0, 0, 0, 0, 0)
    # Whether the next `token_count` tells of a response that has had a record of its own.
    recorded: bool = False
    # Hashes of totals that may be repeated: the last few, and the last under each rate limit.
    recent: list[int] = []
    by_limit: dict[int, int] = {}
    # The largest input among the totals seen. None in a position that was stored without it.
    most_input: int | None = None


class Script(msgspec.Struct, array_like=True):
    """A call of `exec`, the tool through which a model runs JavaScript that calls other tools."""

    at: Millis
    starts_commands: bool
    ended: Millis = 0
    ending: Ending = Ending.OPEN
    # Whether any tool call of its own has been recorded, and any that failed.
    itemised: bool = False
    has_failure: bool = False
    # Its last step, without text. What the script prints counts as the result of that.
    last_step: ToolCall | None = None
    fingerprint: int = 0


class ToolNotes(msgspec.Struct, array_like=True):
    # Whether this rollout's format has an item for each command.
    has_items: bool = False
    failed: set[str] = set()
    scripts: dict[str, Script] = {}
    # Calls whose command went on in the background, and when they returned.
    background: dict[str, Millis] = {}
    # The MCP server that has answered since the model last spoke.
    server: str = ""


class TurnOrigin(msgspec.Struct, array_like=True):
    """What a subagent's own rollout says about who gave it its latest turn."""

    # Keys of the parent's turn and tool call, and of the lead's turn. Zero where unknown.
    turn: int = 0
    call: int = 0
    root_turn: int = 0
    # When its previous turn began. The call that it works for came after that.
    since: Millis = 0
    # A hash of the name that the spawning call gave it.
    task: int = 0
    # Whether the call has been found in the parent's rollout.
    confirmed: bool = False


class RolloutNotes(msgspec.Struct, array_like=True):
    # The thread's own id, which for a subagent is not its session.
    id: str = ""
    is_child: bool = False
    is_past_header: bool = False
    # How many more lines are a copy of its parent's history.
    copied: int = 0
    meter: UsageNotes = msgspec.field(default_factory=UsageNotes)
    toolbox: ToolNotes = msgspec.field(default_factory=ToolNotes)
    assignment: TurnOrigin = msgspec.field(default_factory=TurnOrigin)
    # From `account_of`.
    account: str = ""
