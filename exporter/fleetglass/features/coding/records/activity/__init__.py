"""What coding agents do: turns, and the model calls and tool calls within them.

Import `Usage`, which has named fields, and money from `records.usage`; and `Ending` and all
waiting times from `records.settling`.
"""

from fleetglass.features.coding.records.activity.base import Activity
from fleetglass.features.coding.records.activity.model_calls import (
    CONTEXT_BANDS,
    COPIED,
    UNIQUE_ID_CHARS,
    UNTRANSCRIBED,
    USAGE_TOTALS,
    Basis,
    ModelCall,
    band_of,
)
from fleetglass.features.coding.records.activity.tool_calls import TOOL_TOTALS, ToolCall
from fleetglass.features.coding.records.activity.turns import Turn
from fleetglass.features.coding.records.settling import Ending
from fleetglass.features.coding.records.usage import DOLLAR, NO_USAGE, Nanos

__all__ = [
    "CONTEXT_BANDS",
    "COPIED",
    "DOLLAR",
    "NO_USAGE",
    "TOOL_TOTALS",
    "UNIQUE_ID_CHARS",
    "UNTRANSCRIBED",
    "USAGE_TOTALS",
    "Activity",
    "Basis",
    "Ending",
    "ModelCall",
    "Nanos",
    "ToolCall",
    "Turn",
    "band_of",
]

# Each has `repository` and `copied`, which the base class cannot: fields can only be added last.
AnyActivity = Turn | ModelCall | ToolCall

# The plain form of `records.usage.Usage`, for code that has yet to move to that.
Usage = tuple[int, int, int, int, int, int]


def context_of(usage: tuple[int, ...]) -> int:
    """`Usage.context`, for a plain tuple."""
    return usage[0] + usage[2] + usage[3] + usage[4]
