"""Invocations of a terminal dashboard: a garden's own, or `fleetglass top`.

In the spool's `invocations` folder, `top` leaves `ID.json`, an `InvocationFile`, and `ID.started`
and `ID.finished`, each one event in the form of a garden's coordinator log.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from fleetglass.core.privacy.content import Line, Name
from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import Millis

FOLDER = "invocations"

ACTOR = r"^[a-z][a-z0-9-]*$"
GOAL_ID = r"^[1-9][0-9]*-[a-z0-9-]+$"
RUN_ID = r"^[1-9][0-9]*-[a-z0-9-]+-r[1-9][0-9]*$"
TIMESTAMP = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$"

Outcome = Literal["success", "interrupted", "failure"]
# The bound keeps it within what the ledger can store.
Count = Annotated[int, Meta(ge=0, le=2**53)]


class Measured(msgspec.Struct, forbid_unknown_fields=True):
    source: Literal["measured"]
    wall_ms: Count


class InvocationFile(msgspec.Struct, forbid_unknown_fields=True):
    """What one invocation of a dashboard did and cost."""

    id: Annotated[str, Meta(pattern=r"^dash-\d{14}-[a-z0-9]{4}$")]
    actor: Annotated[str, Meta(pattern=ACTOR)]
    started_at: Annotated[str, Meta(pattern=TIMESTAMP)]
    completed_at: Annotated[str, Meta(pattern=TIMESTAMP)]
    root: Annotated[str, Meta(pattern=r"\S")]
    mode: Literal["once", "live"]
    refresh_seconds: Annotated[float, Meta(gt=0)]
    tty: bool
    render_count: Count
    outcome: Outcome
    cost: Measured
    source_goal_id: Annotated[str, Meta(pattern=GOAL_ID)] | UnsetType = UNSET
    source_run_id: Annotated[str, Meta(pattern=RUN_ID)] | UnsetType = UNSET
    error_detail: Annotated[str, Meta(pattern=r"\S")] | UnsetType = UNSET


class DashboardRun(Record, tag="invocation"):
    # The garden that recorded it; empty for `fleetglass top`.
    garden: Name
    id: Name
    actor: Name
    root: Line
    mode: Name
    refresh_seconds: float
    tty: bool
    renders: int
    outcome: Name
    wall: Millis
    goal: Name = ""
    run: Name = ""
    error: Line = ""

    @property
    def end(self) -> Millis | None:
        return None if self.at is None else self.at + self.wall
