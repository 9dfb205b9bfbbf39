"""How a garden's size bears on a refresh after one change, and on an idle exporter."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import psutil

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.pipeline.refresh import Refresher
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.gardens.top.feed import GardenFeed
from fleetglass.top.render import render

SIZES = (1000, 10_000)
CHANGES = 21
# Long enough for a file event to arrive.
EVENT_SECONDS = 0.2
SETTLE_SECONDS = 5
IDLE_SECONDS = 30


def measure(workload: Callable[[str, int], Path]) -> dict[str, float]:
    """The change is a new goal. Refreshes are medians; the garden is left as it was."""
    found = {}
    for size in SIZES:
        root = workload("garden", size)
        with tempfile.TemporaryDirectory() as scratch:
            settings = Settings(home=Path(scratch), gardens=(root,))
            found[f"import_{size}_s"], found[f"refresh_{size}_ms"] = _exporter(settings, root)
            found[f"top_start_{size}_s"], found[f"top_refresh_{size}_ms"] = _top(settings, root)
            if size == SIZES[-1]:
                found["idle_cpu_percent"] = _idle(settings, root)
    for name in ("refresh", "top_refresh"):
        small, large = (found[f"{name}_{size}_ms"] for size in SIZES)
        found[f"{name}_ratio"] = large / small
    return found


def _exporter(settings: Settings, root: Path) -> tuple[float, float]:
    """From a file event to new metrics, the commit included."""
    with Ledger(settings) as ledger:
        reader, refresher = Reader(settings, ledger, only=["gardens"]), Refresher(settings, ledger)

        def refresh(changed: Path | None) -> None:
            reader.notice([changed] if changed else None)
            while reader.step(wall_clock()):
                pass
            refresher.refresh(wall_clock())

        def open_goals() -> float:
            values = refresher.state.values.items()
            return sum(n for (metric, _), n in values if metric.name == "fleetglass_garden_goals")

        return _timed(root, refresh, open_goals)


def _top(settings: Settings, root: Path) -> tuple[float, float]:
    """A reading of `top --root` and its frame."""
    shown = [0]
    with closing(GardenFeed(settings, root, watching=True)) as feed:

        def refresh(_: Path | None) -> None:
            snapshot, page = feed.refresh(wall_clock())
            render(page, 120, 40)
            shown[0] = snapshot.cycle_health.open_work_count

        return _timed(root, refresh, lambda: shown[0])


def _timed(
    root: Path, refresh: Callable[[Path | None], None], open_goals: Callable[[], float]
) -> tuple[float, float]:
    began = time.perf_counter()
    refresh(None)
    first, before, times = time.perf_counter() - began, open_goals(), []
    paths = [root / "goals" / f"{10**7 + number}-added.json" for number in range(CHANGES)]
    try:
        for added, path in enumerate(paths, 1):
            path.write_text(json.dumps({"status": "queued", "type": "build", "assigned_to": "a"}))
            time.sleep(EVENT_SECONDS)
            began = time.perf_counter()
            refresh(path)
            times.append(time.perf_counter() - began)
            assert open_goals() == before + added
    finally:
        for path in paths:
            path.unlink(missing_ok=True)
    return first, statistics.median(times) * 1000


def _idle(settings: Settings, root: Path) -> float:
    home = str(settings.home)
    variables = {"HOME": home, "FLEETGLASS_HOME": home, "FLEETGLASS_GARDENS": str(root)}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "fleetglass", "serve", "--port", str(port)]
    variables["PATH"], quiet = os.defpath, subprocess.DEVNULL
    with subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet) as exporter:
        try:
            time.sleep(SETTLE_SECONDS)
            used = psutil.Process(exporter.pid).cpu_percent(IDLE_SECONDS)
            assert exporter.poll() is None
            return used
        finally:
            exporter.terminate()
