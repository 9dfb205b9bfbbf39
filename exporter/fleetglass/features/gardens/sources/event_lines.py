"""A line of a coordinator's log as a record."""

import msgspec

from fleetglass.features.gardens.records.garden import GardenEvent
from fleetglass.features.gardens.sources.formats import EventLine, instant

EVENT = msgspec.json.Decoder(EventLine, strict=False)


def event_of(line: EventLine, key: int, garden: str, number: int) -> GardenEvent:
    return GardenEvent(
        key,
        instant(line.ts),
        garden,
        number,
        line.type,
        actor=line.actor or "",
        goal=line.goal or "",
        goal_type=line.goal_type or "",
        goal_subtype=line.goal_subtype or "",
        conversation=line.conversation_id or "",
        run=line.run or "",
        reason=_reason(line),
        checkpoint=line.checkpoint_id or "",
        hop_outcome=line.hop_outcome or "",
        from_status=line.from_status or "",
        to_status=line.to or "",
        invocation=line.dashboard_invocation_id or "",
    )


def _reason(line: EventLine) -> str:
    if line.type == "DashboardInvocationStarted":
        refresh = line.dashboard_mode == "live" and line.dashboard_refresh_seconds
        return f"mode={line.dashboard_mode}" + (f" refresh={refresh:g}s" if refresh else "")
    if line.type == "DashboardInvocationFinished":
        cost = f"wall={line.dashboard_wall_ms}ms renders={line.dashboard_render_count}"
        return f"{line.dashboard_outcome} {cost} {line.detail or ''}".strip()
    closing = line.goal_reason or line.run_reason or line.checkpoint_reason
    return str(closing or line.detail or line.hop_reason or line.reason or line.error_reason or "")
