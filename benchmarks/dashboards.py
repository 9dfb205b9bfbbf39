"""Every dashboard's queries, on real backends that an exporter has filled."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import IMPORT_SECONDS, serving
from benchmarks.tenfold import Compared, Stopwatch
from benchmarks.traffic import AGENT
from benchmarks.whole_fleet import WholeFleet
from tests import backends
from tests.bundle.panel_queries import BOARDS, ask
from tests.programs import eventually

ROUNDS = 3
SIGNALS = {"prometheus": "amounts", "loki": "logs", "tempo": "traces"}
UNITS = {"m": 60, "h": 3600, "d": 86_400}
# About what Grafana asks for a panel of the full width, where the panel sets no interval.
POINTS = 1000
MIN_STEP_SECONDS = 15


def figures(bench: Bench) -> Iterator[Figure]:
    yield from Compared(bench, _measure).summary("Dashboard")


def _measure(bench: Bench, fleet: WholeFleet, watch: Stopwatch) -> None:
    # Loki and Tempo take longer to start than a quick run may last.
    names = ["prometheus", *filter(shutil.which, [] if bench.quick else ["loki", "tempo"])]
    with ExitStack() as stops:
        folder = bench.folder()
        servers = {name: stops.enter_context(getattr(backends, name)(folder)) for name in names}
        gateway = stops.enter_context(backends.gateway(folder, **servers))
        variables = fleet.variables | gateway.variables
        # A copy, since a ledger sends its history to a stack only once.
        home = shutil.copytree(fleet.home, folder / "state")
        served = stops.enter_context(serving(home, fleet.agents, variables))
        signals = "|".join(SIGNALS[name] for name in names)
        delivered = (
            f'sum(fleetglass_delivery_backlog_records{{signal=~"{signals}"}}) == 0'
            " and sum(fleetglass_importing) == 0 and sum(fleetglass_alerts_open) > 0"
            f' and sum(sum_over_time(fleetglass_runs_amount{{job_id="{AGENT}"}}[40d]))'
            f" == {fleet.runs()[AGENT]}"
        )
        eventually(lambda: _after_a_pause(servers["prometheus"], delivered), IMPORT_SECONDS)
        assert not served.total("fleetglass_delivery_refused_total")
        trace = served.client.get("/api/diagnoses").json()[0]["run"]["trace"]
        chosen = {"agent": {"agent": AGENT}, "run": {"trace": trace}}
        chosen["session"] = {"session": fleet.session, "trace": trace}
        for _ in range(bench.size(ROUNDS)):
            for name, board in BOARDS.items():
                with watch.lap(f"Dashboard {name}, on {', '.join(names)}"):
                    machines, *found = _load(board, servers, chosen.get(name, {}))
                assert machines
                # Some have no query for Prometheus.
                assert any(found) or not found, f"{name} is empty"


def _after_a_pause(prometheus: Any, query: str) -> object:
    """Asking more often would slow the delivery that is waited for."""
    time.sleep(0.5)
    return prometheus.query(query)


def _load(board: Any, servers: dict[str, Any], chosen: dict[str, str]) -> Iterator[object]:
    """Its variables and then its panels, one query after another, over the range it opens with."""
    now, opens = time.time(), re.match(r"now-(\d+)(\w)", board["time"]["from"])
    assert opens
    unit = UNITS[opens[2]]
    start = (int(now) // unit - int(opens[1])) * unit
    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            query = {"expr": variable["query"].removeprefix("query_result"), "instant": True}
            yield ask(servers["prometheus"], variable | query, start, now)
    for panel in board["panels"]:
        for target in panel.get("targets", ()):
            if not (server := servers.get(backend := target["datasource"]["type"])):
                continue
            if backend == "tempo":
                # It loses sight of a new trace for a moment, as it moves it from memory to disk.
                yield eventually(partial(_spans, server, chosen["trace"]))
            else:
                yield ask(server, target, start, now, _step(panel, now - start), **chosen)


def _spans(tempo: Any, trace: str) -> object:
    answer = backends.CLIENT.get(f"{tempo.url}/api/v2/traces/{trace}").raise_for_status()
    return answer.json()["trace"].get("resourceSpans")


def _step(panel: Any, seconds: float) -> int:
    least = re.fullmatch(r"(\d+)(\w)", panel.get("interval") or "")
    floor = int(least[1]) * UNITS.get(least[2], 1) if least else MIN_STEP_SECONDS
    return max(round(seconds / panel.get("maxDataPoints", POINTS)), floor)
