"""Every source live and real Prometheus receiving, through a seeded series of faults.

FAULTS=full makes it 100 kills instead of 8, and FAULTS_SEED another order.
"""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import cramjam
import httpx
import psutil
import pytest

from fleetglass.core.records.clock import wall_clock
from fleetglass.demo import Demo
from tests import backends, receivers
from tests.fleets import framed, row
from tests.machine import Machine, stamp
from tests.programs import FLEETGLASS, eventually
from tests.transcripts import Transcript

KILLS = 100 if os.environ.get("FAULTS") == "full" else 8
ANSWERS = (400, 401, 413, 429, 500, 503, "slow")
PATIENCE = 240

# Loaded by the exporter's Python: a clock that we can set, and a system that is out of watches.
SITE = """
import os, pathlib, time
here, true = pathlib.Path(__file__).parent, time.time_ns
time.time_ns = lambda: true() + int((here / "offset").read_text() or 0) * 10**9
if (here / "no-watches").exists():
    import watchfiles
    def watch(*_, **__):
        raise OSError("OS file watch limit reached.")
    watchfiles.watch = watch
"""


class World:
    """The demo's fleet, and in it a job and a project whose true totals we know."""

    def __init__(self, folder, prometheus, receiver):
        self.demo, self.prometheus, self.receiver = Demo(folder), prometheus, receiver
        self.demo.write(wall_clock())
        self.site = folder / "site"
        self.site.mkdir()
        (self.site / "sitecustomize.py").write_text(SITE)
        self.set_clock(0)
        path = os.pathsep.join(filter(None, [str(self.site), os.environ.get("PYTHONPATH")]))
        self.machine = Machine(folder, self.demo.environment(), receiver.environment)
        self.machine.variables |= {"PYTHONPATH": path, "FLEETGLASS_OTLP_CONTENT": "logs"}
        self.session = Transcript(folder / "claude", "probe", "probe", name="probe")
        self.fault, self.works, self.kills, self.process = {}, 0, 0, None
        receiver.answer = self.answer

    def answer(self, request):
        fault = self.fault.get(request.signal)
        if fault == "slow":
            time.sleep(1.5)
        elif fault:
            return receivers.Answer(fault, "scripted")
        if request.signal != "metrics":
            return None
        body = bytes(cramjam.snappy.compress_raw(request.body))
        try:
            reply = backends.CLIENT.post(f"{self.prometheus.url}/api/v1/write", content=body)
        except httpx.TransportError:
            return receivers.Answer(502)
        return receivers.Answer(reply.status_code, reply.content)

    def work(self):
        """One run with one line of output, and one request for three cents."""
        self.works += 1
        now = stamp(time.time())
        self.machine.fleet.log(
            "probe.log", framed("probe", now, f"line {self.works}"), wall_clock()
        )
        self.machine.fleet.insert(row("probe", now, 0, log="probe.log"))
        self.session.at = wall_clock() - 1000
        self.session.prompt().reply(dollars=0.03)
        self.demo.advance(wall_clock())

    def busy(self, seconds):
        for _ in range(max(round(seconds / 0.25), 1)):
            self.work()
            time.sleep(0.25)

    def set_clock(self, offset):
        (draft := self.site / "draft").write_text(str(offset))
        draft.replace(self.site / "offset")

    def start(self):
        with (self.machine.folder / "output").open("ab") as said:
            # Through a pipe, since the limit on file size would otherwise cut what it says.
            self.scribe = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=said)
        options = {"stdout": self.scribe.stdin, "stderr": self.scribe.stdin}
        self.process = subprocess.Popen(
            [*FLEETGLASS, "serve"], env=self.machine.environment, **options
        )
        self.scribe.stdin.close()

    def kill(self):
        assert self.process.poll() is None, self.machine.output
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.kills += 1

    def catch_up(self):
        eventually(lambda: self.machine.metric("runs_total", agent="probe") == self.works, PATIENCE)

    def until(self, shown):
        """Go on working until the exporter shows the fault."""
        eventually(lambda: self.busy(0.25) or shown(), PATIENCE)

    def total(self, selector):
        found = self.prometheus.query(f"sum(sum_over_time({selector}[1d]))", at=time.time() + 30)
        return float(found[0]["value"][1]) if found else 0


def killed(world, chance):
    world.busy(chance.uniform(0, 2.5))
    world.kill()
    world.start()


def backends_answer(answer, world, _):
    world.catch_up()
    world.fault = dict.fromkeys(("traces", "logs", "metrics"), answer)
    if answer == "slow":
        world.busy(2)
    for name in () if answer == "slow" else ("traces", "logs", "amounts"):
        world.until(lambda: world.machine.metric("delivery_up", signal=name) == 0)  # noqa: B023
    world.fault = {}
    eventually(lambda: world.machine.metric("delivery_up") == 4, PATIENCE)


def prometheus_down(world, _):
    world.catch_up()
    world.prometheus.stop()
    world.until(lambda: world.machine.metric("delivery_up", signal="amounts") == 0)
    world.prometheus.start()


def disk_full(world, _):
    world.catch_up()
    exporter, said = psutil.Process(world.process.pid), world.machine.output.count("Make room")
    exporter.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    world.until(lambda: world.machine.output.count("Make room") > said)
    exporter.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def clock_jumps(seconds, world, _):
    world.catch_up()
    world.set_clock(seconds)
    world.busy(2)
    world.set_clock(0)


def folders_vanish(world, _):
    world.catch_up()
    folders = [world.machine.folder / name for name in ("agents", "claude", "orchard")]
    for folder in folders:
        folder.rename(f"{folder}-away")
    eventually(lambda: world.machine.metric("source_up", source="agents") == 0, PATIENCE)
    for folder in folders:
        os.rename(f"{folder}-away", folder)


def watches_run_out(world, chance):
    (world.site / "no-watches").touch()
    killed(world, chance)
    world.until(lambda: "Cannot watch files" in world.machine.output)
    world.busy(1)
    world.catch_up()
    (world.site / "no-watches").unlink()


def second_exporter(world, _):
    world.catch_up()
    assert "Another fleetglass is running" in world.machine.run("serve", status=1).stderr


FAULTS = [
    *[killed] * KILLS,
    *(partial(backends_answer, answer) for answer in ANSWERS),
    partial(clock_jumps, 2 * 3600),
    partial(clock_jumps, -2 * 3600),
    prometheus_down,
    disk_full,
    folders_vanish,
    watches_run_out,
    second_exporter,
]


@pytest.fixture
def world(tmp_path):
    with backends.prometheus(tmp_path) as prometheus, receivers.http() as receiver:
        world = World(tmp_path / "fleet", prometheus, receiver)
        world.start()
        try:
            yield world
        finally:
            with suppress(AssertionError):
                world.kill()


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_totals_equal_the_source_and_no_counter_falls(world):
    chance = random.Random(os.environ.get("FAULTS_SEED", "1"))
    # Destinations get only what follows their adding.
    eventually(lambda: world.machine.metric("build_info"), PATIENCE)
    world.work()
    for fault in chance.sample(FAULTS, len(FAULTS)):
        fault(world, chance)
    world.catch_up()
    machine, works = world.machine, world.works

    def lines():
        bodies = Counter(entry["body"] for entry in world.receiver.entries)
        return [bodies[f"line {number}"] for number in range(1, works + 1)]

    def spans():
        return Counter(s["span_id"] for s in world.receiver.spans if s["name"] == "RUN probe")

    cost = 'fleetglass_cost_usd_amount{project="probe"}'
    eventually(lambda: world.total('fleetglass_runs_amount{agent="probe"}') >= works, PATIENCE)
    eventually(lambda: world.total(cost) > (works - 0.5) * 0.03, PATIENCE)
    eventually(lambda: all(lines()) and len(spans()) >= works, PATIENCE)
    eventually(lambda: machine.metric("delivery_backlog_records") == 0, PATIENCE)
    assert world.total('fleetglass_runs_amount{agent="probe"}') == works
    assert world.total(cost) == pytest.approx(works * 0.03)
    assert machine.metric("cost_usd_total", project="probe") == pytest.approx(works * 0.03)
    assert len(spans()) == works
    with closing(sqlite3.connect(machine.fleet.db)) as db:
        recorded = db.execute("SELECT job_id, count(*) FROM runs GROUP BY 1").fetchall()
    assert [(job, machine.metric("runs_total", job_id=job)) for job, _ in recorded] == recorded
    for signal_name in ("traces", "logs", "amounts"):
        assert machine.metric("delivery_refused_total", signal=signal_name) == 0
    counters = world.prometheus.query('{__name__=~"fleetglass_.*_total"}[1d]')
    values = {str(s["metric"]): [float(value) for _, value in s["values"]] for s in counters}
    assert len(values) > 50
    assert [name for name, each in values.items() if each != sorted(each)] == []
    assert "Traceback" not in machine.output
