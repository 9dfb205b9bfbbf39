"""What all snapshots share, and the render tree. `schemas/` is generated from such types."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from fleetglass.features.gardens.records.invocations import TIMESTAMP

# With these, all six panels fit on a screen of 120 by 40.
MAX_WORK, MAX_CONVERSATIONS, MAX_ALERTS, MAX_ACTIVITY = 8, 5, 5, 8
MIN_WIDTH = 80

Count = Annotated[int, Meta(ge=0)]
Timestamp = Annotated[str, Meta(pattern=TIMESTAMP)]
PanelKey = Literal[
    "cycle_health", "active_work", "conversations", "cost", "alerts", "recent_activity"
]


class Tree(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class AlertCounts(Tree):
    critical: Count
    warning: Count
    info: Count


class PanelTree(Tree):
    title: str
    body_lines: Annotated[list[str], Meta(min_length=1)]


class RowTree(Tree):
    panel_keys: Annotated[list[PanelKey], Meta(min_length=1, max_length=2)]


class RenderTree(Tree):
    """A snapshot laid out for one size of terminal."""

    generated_at: Timestamp
    width: Annotated[int, Meta(ge=MIN_WIDTH)]
    height_limit: Annotated[int, Meta(ge=1)] | None
    layout: Literal["two-column", "stacked"]
    header: str
    truncated: bool
    panels: Annotated[dict[PanelKey, PanelTree], Meta(min_length=6)]
    rows: list[RowTree]
    text_lines: Annotated[list[str], Meta(min_length=1)]
