"""What the demo's files say, read without fleetglass, and what the demo lacks."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from fleetglass.core.pipeline.drop import drop
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.sessions import RunnerReport
from fleetglass.features.coding.records.usage import DOLLAR
from fleetglass.features.gardens.records.garden import FAILED_STATUSES
from fleetglass.features.tasks.actions.board import Board
from fleetglass.features.tasks.database.store import Store

AGENT = "data-sync"


def recorded_runs(env):
    for path in Path(env["FLEETGLASS_HOME"]).glob("spool/runs/*.start"):
        start, end = (json.loads(path.with_suffix(s).read_text()) for s in (".start", ".end"))
        yield SimpleNamespace(
            job_id=start["job"],
            start=start["at"] // 1000,
            status="failed" if end["exit_code"] else "success",
        )


def garden_runs(env):
    statuses = {"success": "success"} | dict.fromkeys(FAILED_STATUSES, "failed")
    for path in Path(env["FLEETGLASS_GARDENS"]).glob("**/runs/*/meta.json"):
        run = json.loads(path.read_text())
        if run["status"] != "running":
            yield SimpleNamespace(
                job_id=run["plant"],
                start=int(datetime.fromisoformat(run["started_at"]).timestamp()),
                status=statuses.get(run["status"], "unknown"),
            )


def add_mishaps(env):
    """One of each thing that a page lists only when it occurs."""
    agents, garden = Path(env["FLEETGLASS_AGENTS_DIR"]), Path(env["FLEETGLASS_GARDENS"])
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    for lock in agents.glob("locks/*"):
        lock.unlink()
    (agents / f"locks/{AGENT}.lock").write_text(f"{os.getpid()}\n")
    who = "hasty", "claude-code", "hasty", "", "claude-sonnet-5-6"
    spent = RunnerReport(1, wall_clock(), *who, (1, 0, 0, 0, 0, 0), DOLLAR)
    drop(settings := Settings(home=Path(env["FLEETGLASS_HOME"])), spent)
    with Store(settings) as store:
        Board(settings, store, "cli", wall_clock()).configure("hasty", budget_usd=1.5)
    (agents / "broken.json").write_text("{")
    (agents / "logs/runaway.log").write_text(("again " * 200 + "\n") * 1000)
    env["FLEETGLASS_BIG_LOG_MB"] = "1"
    (agents / "logs/supervisor.log").write_text(f"{now} WARNING A2A_DRAIN: worker error=stuck\n")
    (garden / "plants/idler").mkdir()
    (garden / "plants/idler/meta.json").write_text('{"name": "idler", "status": "active"}')
    goal = {"id": "900-sweep", "status": "queued", "type": "build", "body": "Sweep"}
    goal |= {"submitted_at": now, "submitted_by": "operator", "assigned_to": "idler"}
    (garden / ".runtime/goals/900-sweep.json").write_text(json.dumps(goal))
