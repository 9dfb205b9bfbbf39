"""A team's month: what one exporter sends for the demo, copied to many machines, then queried."""

import json
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import cramjam
import psutil

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import serving
from fleetglass.core.delivery.remote_write import WriteRequest
from fleetglass.core.delivery.state_push import INTERVAL
from fleetglass.core.records.clock import HOUR, SECOND, wall_clock
from fleetglass.core.signals.catalogue import METRICS
from fleetglass.demo import Demo
from tests import backends
from tests.bundle.panel_queries import BOARDS, DAY, PANELS, ask, since
from tests.programs import eventually

MACHINES = 200
AGENTS = 20
DAYS = 30
PAGES = ("team", "cost")
DEMO_AGENTS = 18
# The agent whose copies make up the difference.
MODEL_AGENT = "cost-watch"
# A series is active while Prometheus holds it in memory, which is for up to three hours.
ACTIVE_SECONDS = 3 * 3600
# The metrics of queues, backlogs, handoffs, gardens, tasks and Forge.
OPTIONAL = tuple(
    f"fleetglass_{name}"
    for name in ("work", "handoff", "discovery", "garden", "task", "budget", "forge")
)
# Machines' names are all as long as this one, so they can be swapped in an encoded request.
TEMPLATE = "machine-xxx"
# Prometheus has finished compacting when it has begun nothing for so long.
QUIET_SECONDS = 10
PATIENCE_SECONDS = 900
# So much is copied at once. Each compaction goes through all series in memory, so no more.
PACE = 6 * HOUR

# A series as Prometheus returns it: its labels under `metric`, and its samples under `values`.
Series = dict[str, Any]


def figures(bench: Bench) -> Iterator[Figure]:
    machines = bench.size(MACHINES)
    state, amounts, now = _one_machine(bench.folder())
    yield from _series(state, amounts, now)

    with backends.prometheus(bench.folder()) as server:
        asked = json.dumps([BOARDS[page] for page in PAGES])
        amounts = [series for series in amounts if series["metric"]["__name__"] in asked]
        _copy(server, [*amounts, *state], machines, paced=not bench.quick)
        if not bench.quick:
            eventually(lambda: _is_quiet(server), PATIENCE_SECONDS)
        runs = "sum(sum_over_time(fleetglass_runs_amount[40d]))"
        stored, sent = float(server.query(runs, now)[0]["value"][1]), machines * _runs(amounts)
        assert stored == sent, f"Prometheus holds {stored} runs of {sent}"
        events = machines * sum(len(series["values"]) for series in amounts)
        yield Figure(f"Amounts of {machines} machines", events, "samples")
        for page in PAGES:
            panels = {name: p["targets"] for name, p in PANELS.items() if name.startswith(page)}
            panels |= _variables(page)
            taken = {name: _load(bench, server, panels[name], now) for name in panels}
            slowest = max(taken, key=lambda name: taken[name][0])
            label = f"Slowest panel over {DAYS} days ({slowest})"
            yield Figure(label, taken[slowest][0], "ms", target=("≤", 1000))
            busiest = max(taken, key=lambda name: taken[name][1])
            yield Figure(f"Most processor time ({busiest})", taken[busiest][1], "ms")


def _series(state: list[Series], amounts: list[Series], now: float) -> Iterator[Figure]:
    recent = [series for series in amounts if series["values"][-1][0] > now - ACTIVE_SECONDS]
    names = [series["metric"]["__name__"] for series in (*state, *recent)]
    assert names.count("fleetglass_agent_info") == AGENTS
    spare = {metric.name for metric in METRICS.values() if metric.spare}
    for setting, own in (("", names), (", with `lean_push`", [n for n in names if n not in spare])):
        usual = sum(not name.startswith(OPTIONAL) for name in own)
        for sources, count in (("coding sessions", usual), ("every source", len(own))):
            label = f"Active series of {AGENTS} agents and {sources}{setting}"
            yield Figure(label, count, "series", target=("<", 1000))


def _one_machine(folder: Path) -> tuple[list[Series], list[Series], float]:
    """The state and the amounts that a real exporter has sent, and when it had."""
    demo = Demo(folder / "demo")
    demo.write(wall_clock())
    variables = demo.environment()
    agents = Path(variables["FLEETGLASS_AGENTS_DIR"])
    _fill(agents)
    with backends.prometheus(folder) as server, backends.gateway(folder, server) as gateway:
        variables |= gateway.variables
        with serving(Path(variables["FLEETGLASS_HOME"]), agents, variables):
            sent = 'fleetglass_delivery_backlog_records{signal="amounts"} == 0'
            # Alerts are judged a moment after the import, and their series count too.
            judged = "fleetglass_importing == 0 and on () fleetglass_alert"
            eventually(lambda: server.query(f"{sent} and on () {judged}"), 300)
            now = time.time()
            state = server.query('{job="fleetglass", __name__!~".+_amount"}', now)
        amounts = server.query(f'{{__name__=~".+_amount"}}[{DAYS + 1}d]', now)
    for series in state:
        # Panels read only the present of state, except to find who reported within a day.
        past = DAY if series["metric"]["__name__"] == "fleetglass_build_info" else 1
        moments = range(int(now), int(now) - past, -INTERVAL // SECOND)
        series["values"] = [(moment, series["value"][1]) for moment in reversed(moments)]
    return state, amounts, now


def _fill(agents: Path) -> None:
    with closing(sqlite3.connect(agents / "runs.db")) as database, database:
        for number in range(DEMO_AGENTS, AGENTS):
            name = f"{MODEL_AGENT}-{number}"
            spec = (agents / f"{MODEL_AGENT}.json").read_text()
            (agents / f"{name}.json").write_text(spec.replace(MODEL_AGENT, name))
            shutil.copy(agents / f"{MODEL_AGENT}.md", agents / f"{name}.md")
            columns = "started_at, duration_sec, status, exit_code"
            database.execute(
                f"INSERT INTO runs (job_id, {columns})"
                f" SELECT ?, {columns} FROM runs WHERE job_id = ?",
                (name, MODEL_AGENT),
            )


def _copy(server: Any, sent: list[Series], machines: int, paced: bool) -> None:
    """In the order of time, so that the samples end up stored as a team's are.

    Prometheus loses a sample that arrives while it drops that series from memory after a
    compaction. A month in minutes makes that likely, so nothing is sent while it compacts.
    """
    parts: dict[int, Any] = defaultdict(WriteRequest)
    # A new Prometheus takes whatever is an hour older than its first sample for late.
    for series in sorted(sent, key=lambda series: series["values"][0][0]):
        labels, messages = sorted((series["metric"] | {"instance": TEMPLATE}).items()), {}
        for seconds, value in series["values"]:
            at = round(seconds * SECOND)
            if (part := at // PACE if paced else 0) not in messages:
                messages[part] = parts[part].timeseries.add()
                for name, text in labels:
                    messages[part].labels.add(name=name, value=text)
            messages[part].samples.add(timestamp=at, value=float(value))
    for part in sorted(parts):
        one = parts[part].SerializeToString()
        # Joined messages are one message with all their series.
        body = b"".join(
            one.replace(TEMPLATE.encode(), b"machine-%03d" % number) for number in range(machines)
        )
        packed = bytes(cramjam.snappy.compress_raw(body))
        backends.CLIENT.post(f"{server.url}/api/v1/write", content=packed).raise_for_status()
        if paced:
            eventually(lambda: _has_compacted(server), PATIENCE_SECONDS)


def _has_compacted(server: Any) -> bool:
    time.sleep(0.1)
    held = _gauge(server, "head_max_time_seconds") - _gauge(server, "head_min_time_seconds")
    begun = _gauge(server, "head_truncations_total")
    return held <= ACTIVE_SECONDS and begun == _gauge(server, "head_gc_duration_seconds_count")


def _is_quiet(server: Any) -> bool:
    before = _gauge(server, "compactions_total")
    time.sleep(QUIET_SECONDS)
    begun = _gauge(server, "compactions_total") - before
    return not begun and not _gauge(server, "compaction_populating_block")


def _gauge(server: Any, name: str) -> float:
    lines = backends.CLIENT.get(f"{server.url}/metrics").text.splitlines()
    return next(float(n.split()[1]) for n in lines if n.startswith(f"prometheus_tsdb_{name} "))


def _runs(amounts: list[Series]) -> float:
    runs = (s for s in amounts if s["metric"]["__name__"] == "fleetglass_runs_amount")
    return sum(float(value) for series in runs for _, value in series["values"])


def _variables(page: str) -> dict[str, list[Any]]:
    """A page waits for its variables, so they count as panels."""
    return {
        f"{page}: variable {variable['name']}": [
            variable | {"expr": variable["query"].removeprefix("query_result"), "instant": True}
        ]
        for variable in BOARDS[page]["templating"]["list"]
    }


def _load(bench: Bench, server: Any, targets: list[Any], now: float) -> tuple[float, float]:
    """Median milliseconds on the clock and in Prometheus, for a panel's queries one after another.

    A query that fails, as one past a limit does, or that finds nothing, ends the benchmark.
    """
    process, rounds = psutil.Process(server.process.pid), []
    for _ in bench.rounds(3):
        began, used = time.perf_counter(), sum(process.cpu_times()[:2])
        for target in targets:
            assert ask(server, target, since(DAYS, now), now), target["expr"]
        rounds.append((time.perf_counter() - began, sum(process.cpu_times()[:2]) - used))
    clock, processor = (median(seconds) * 1000 for seconds in zip(*rounds, strict=True))
    return clock, processor
