"""A user's machine: a fleet, a state folder, and the real commands run against them."""

import os
import subprocess
import time
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.backends import CLIENT
from tests.fleets import Fleet, framed, row
from tests.programs import FLEETGLASS, eventually, fleetglass, free_port

HOUR, DAY = 3600, 86400


def stamp(seconds):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


class Machine:
    """`variables` are added to the environment of every command."""

    def __init__(self, folder, *environments, **variables):
        self.folder, self.home = folder, folder / "state"
        self.fleet = Fleet(folder / "agents")
        self.fleet.insert()
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        self.variables = {
            "FLEETGLASS_HOME": self.home,
            "FLEETGLASS_AGENTS_DIR": self.fleet.folder,
            "FLEETGLASS_MACHINE": "laptop",
            "FLEETGLASS_PORT": port,
        }
        for more in (*environments, variables):
            self.variables |= more

    @property
    def environment(self):
        return os.environ | {name: str(value) for name, value in self.variables.items()}

    def ran(self, job="sync", ago=0, count=1, duration=0, code=0):
        """Record runs, one a second, of which the last started some seconds ago."""
        last = int(time.time()) - ago
        starts = range(last - count + 1, last + 1)
        self.fleet.insert(*(row(job, stamp(at), duration, code) for at in starts))

    def failed_with(self, *lines, job="sync", ago=HOUR):
        """Record a run of five seconds that wrote these lines. Returns its start."""
        at, log = int(time.time()) - ago, f"{job}.log"
        text = framed(job, stamp(at), *lines, code=1, ended=stamp(at + 5))
        self.fleet.log(log, text, modified=(at + 5) * 1000)
        self.fleet.insert(row(job, stamp(at), 5, 1, str(self.fleet.logs / log)))
        return at

    def run(self, *words, status=0):
        result = fleetglass(*words, env=self.environment)
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    @contextmanager
    def started(self, *words, **options):
        """A command in the background. What it says is in `output`."""
        with (self.folder / "output").open("wb") as file:
            options = {"stdout": file, "stderr": file, "env": self.environment, **options}
            process = subprocess.Popen([*FLEETGLASS, *words], **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def serving(self, *words, command="serve", **options):
        """An exporter that has caught up. It is killed at the end, unless it has stopped."""
        with self.started(command, *words, **options) as process:

            def caught_up():
                assert process.poll() is None, self.output
                return self.metric("importing") == 0

            eventually(caught_up, seconds=90)
            yield process

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def metric(self, name, **labels):
        """A sum from the running exporter, or None where there is no such series."""
        try:
            return total(CLIENT.get(f"{self.url}/metrics").text, name, **labels)
        except httpx.TransportError:
            return None

    def stored(self, name, **labels):
        return total(self.run("metrics").stdout, name, **labels)


def total(exposition, name, **labels):
    values = [
        sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
        if sample.name == f"fleetglass_{name}" and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


def writing_to(server):
    return {"FLEETGLASS_REMOTE_WRITE_URL": f"{server.url}/api/v1/write"}


def runs_in(prometheus, span="99d"):
    """Runs by agent, up to a moment ahead, since stamps on delivery may lead the clock."""
    query = f"sum by (agent) (sum_over_time(fleetglass_runs_amount[{span}]))"
    found = prometheus.query(query, at=time.time() + 10)
    return {series["metric"]["agent"]: float(series["value"][1]) for series in found}


def numbers(items):
    """The row ids of the runs among some spans or log entries, repeats included."""
    ids = (item["attributes"].get("cicd.pipeline.run.id") for item in items)
    return sorted(int(number) for number in ids if number)


def jobs(request):
    return {item["attributes"]["cicd.pipeline.name"] for item in request.items}
