"""From a run's row being committed to its showing in Chromium, and what a stalled browser costs."""

import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from random import Random
from statistics import median, quantiles
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright
from websockets.sync.client import connect

from benchmarks.bench import Bench
from benchmarks.figure import Figure, Peer
from benchmarks.processes import Served, resident_mb, serving
from fleetglass.core.settings import Settings
from fleetglass.sidecar.sign_in import SignIn
from tests.backends import CLIENT
from tests.browser import FLAGS
from tests.fleets import Fleet, row
from tests.machine import stamp
from tests.programs import eventually, need

JOB = "latency"
# Runs come at random within this, so that they cannot fall in step with the exporter's tick.
MAX_PAUSE_SECONDS = 1
STALLED_TABS = 10
# About 8 MB, which is more than the buffers of a connection hold.
UNREAD_ANSWERS = 40
# The exporter has filled those buffers once it uses less of a core than this.
RESTING_PERCENT = 5
CHANGE_SECONDS = 0.15

# The page notes the time itself, so that the way back through Playwright is not counted.
SHOWN_AT = """([job, started]) => new Promise((resolve) => {
  const look = () => {
    const title = document.querySelector(`[data-key="${job}"] .ticks > :last-child`)?.title;
    if (title?.endsWith(started)) resolve(Date.now());
    else document.addEventListener("refreshed", look, { once: true });
  };
  look();
})"""


def figures(bench: Bench) -> Iterator[Figure]:
    chromium, runs = need("chromium"), bench.workload("runs", 100_000)
    fleet, state = Fleet(shutil.copytree(runs.folder, bench.folder() / "agents")), bench.folder()
    with serving(state, fleet.folder) as served:
        port = urlsplit(served.url).port or 0
        sign_in = SignIn(Settings(home=state, port=port))
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
            page.goto(sign_in.new_link())
            page.wait_for_selector("#agents")
            waits = list(_waits_ms(bench, fleet, page))
        percentiles = quantiles(waits, n=100, method="inclusive")
        yield Figure("New run on the open Home page: median", percentiles[49], "ms")
        yield Figure("New run on the open Home page: p95", percentiles[94], "ms", target=("≤", 250))
        yield Figure("Exporter after that: memory", resident_mb(served.process), "MB")

        alone = _scrape_ms_while_changing(bench, fleet, served)
        with ExitStack() as tabs:
            for _ in bench.rounds(STALLED_TABS):
                _stall(tabs, port, sign_in.sessions.issue())
            eventually(lambda: served.process.cpu_percent(1) < RESTING_PERCENT, seconds=120)
            before = resident_mb(served.process)
            stalled = _scrape_ms_while_changing(bench, fleet, served)
            grown = max(resident_mb(served.process) - before, 0)
    yield Figure("Stalled browsers: memory growth", grown, "MB", target=("<", 2))
    yield Figure("Stalled browsers: scrape", stalled, "ms", Peer("with none", alone), ("≤", 1.5))


def _waits_ms(bench: Bench, fleet: Fleet, page: Page) -> Iterator[float]:
    random, first = Random(bench.workloads.seed), time.time() - 1000
    for number in bench.rounds(100):
        time.sleep(random.uniform(0, MAX_PAUSE_SECONDS))
        started = stamp(first + number)
        fleet.insert(row(JOB, started, duration=0))
        began = time.time() * 1000
        yield page.evaluate(SHOWN_AT, [JOB, started]) - began


def _stall(tabs: ExitStack, port: int, session: str) -> None:
    """A tab that listens for changes, asks for long lists, and then reads nothing."""
    changes = tabs.enter_context(connect(f"ws://127.0.0.1:{port}/api/changes", proxy=None))
    changes.send(session)
    changes.recv()
    changes.send("next")
    reader = tabs.enter_context(socket.create_connection(("127.0.0.1", port)))
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    headers = f"Host: localhost\r\nAuthorization: Bearer {session}"
    reader.sendall(
        f"GET /api/runs?limit=1000 HTTP/1.1\r\n{headers}\r\n\r\n".encode() * UNREAD_ANSWERS
    )


def _scrape_ms_while_changing(bench: Bench, fleet: Fleet, served: Served) -> float:
    times = []
    for _ in bench.rounds(100):
        fleet.insert(row(JOB, stamp(time.time()), duration=0))
        time.sleep(CHANGE_SECONDS)
        began = time.perf_counter()
        CLIENT.get(served.url).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
    return median(times)
