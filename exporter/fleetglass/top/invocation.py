"""What each invocation of `top` leaves in the spool."""

import os
import re
import secrets
import string
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from msgspec import UNSET

from fleetglass.core.errors import Problem, explain
from fleetglass.core.records.clock import SECOND, wall_clock
from fleetglass.core.settings import Settings, private_folder
from fleetglass.features.gardens.records import invocations
from fleetglass.features.gardens.records.invocations import InvocationFile, Measured
from fleetglass.top.wording import timestamp


@dataclass
class TopRun:
    root: str
    live: bool
    refresh_seconds: float
    tty: bool
    renders: int = 0

    def rendered(self) -> None:
        self.renders += 1


@contextmanager
def recorded(settings: Settings, call: TopRun) -> Iterator[None]:
    """Leave a start event now, and the record and a finish event at the end. Ctrl-C ends here."""
    started, began = wall_clock(), time.monotonic()
    suffix = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(4))
    record = InvocationFile(
        id=f"dash-{re.sub('[^0-9]', '', timestamp(started))}-{suffix}",
        actor=_variable("PAK2_CURRENT_PLANT", invocations.ACTOR) or "operator",
        started_at=timestamp(started),
        completed_at="",
        root=call.root.encode(errors="replace").decode(),
        mode="live" if call.live else "once",
        refresh_seconds=call.refresh_seconds,
        tty=call.tty,
        render_count=0,
        outcome="success",
        cost=Measured("measured", 0),
        source_goal_id=_variable("PAK2_CURRENT_GOAL_ID", invocations.GOAL_ID) or UNSET,
        source_run_id=_variable("PAK2_CURRENT_RUN_ID", invocations.RUN_ID) or UNSET,
    )
    _leave(settings, f"{record.id}.started", _event("Started", record))
    try:
        yield
    except (KeyboardInterrupt, BrokenPipeError):
        record.outcome = "interrupted"
        # Ctrl-C is how a live dashboard ends. Any other has not given its answer.
        if not call.live:
            raise
    except Exception as error:
        record.outcome, record.error_detail = "failure", explain(error)
        raise
    finally:
        record.render_count = call.renders
        record.cost.wall_ms = round((time.monotonic() - began) * SECOND)
        record.completed_at = timestamp(max(wall_clock(), started))
        _leave(settings, f"{record.id}.json", record)
        _leave(settings, f"{record.id}.finished", _event("Finished", record))


def _variable(name: str, pattern: str) -> str:
    value = os.environ.get(name, "")
    return value if re.fullmatch(pattern, value) else ""


def _event(what: str, record: InvocationFile) -> dict[str, object]:
    event: dict[str, object] = {
        "ts": record.completed_at or record.started_at,
        "type": f"DashboardInvocation{what}",
        "actor": record.actor,
        "dashboard_invocation_id": record.id,
        "dashboard_mode": record.mode,
        "dashboard_refresh_seconds": record.refresh_seconds,
        "dashboard_tty": record.tty,
    }
    if record.completed_at:
        event["dashboard_outcome"] = record.outcome
        event["dashboard_render_count"] = record.render_count
        event["dashboard_wall_ms"] = record.cost.wall_ms
        event["detail"] = record.error_detail or None
    return event


def _leave(settings: Settings, name: str, content: object) -> None:
    try:
        draft = private_folder(settings.spool / invocations.FOLDER) / f".{name}"
        draft.write_bytes(msgspec.json.encode(content))
        draft.rename(draft.with_name(name))
    except OSError as error:
        raise Problem(
            f"Cannot record this invocation: {explain(error)}. Make room, or use another --home."
        ) from None
