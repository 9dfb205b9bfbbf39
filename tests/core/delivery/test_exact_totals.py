"""Real Prometheus gives the source's own numbers for any range, whatever befalls the exporter."""

import random
import shutil
import time
from bisect import bisect_left
from collections import Counter, defaultdict

import cramjam
import pytest

from tests import backends, receivers
from tests.backends import CLIENT
from tests.fleets import row
from tests.machine import DAY, HOUR, Machine, numbers, runs_in, stamp, writing_to
from tests.programs import eventually
from tests.receivers import Answer

AGENTS = ["sync", "probe", "writer", "backup"]
OUTCOMES = {0: "success", 1: "failed"}


@pytest.fixture
def prometheus(tmp_path):
    with backends.prometheus(tmp_path) as server:
        yield server


class Source:
    """Random runs over 30 days, with bursts in one second, and the counts that they imply."""

    def __init__(self, machine):
        self.machine, self.random, self.now = machine, random.Random(7), int(time.time())
        self.starts, self.bursts, self.count = defaultdict(list), [], 0

    def add(self, count):
        pick = self.random

        def any_run():
            return pick.choice(AGENTS), self.now - pick.randrange(HOUR, 30 * DAY), pick.randrange(2)

        runs = [any_run() for _ in range(count)]
        for size in (2, 40, 300):
            runs += [burst := any_run()] * size
            self.bursts.append(burst[1])
        pick.shuffle(runs)
        self.machine.fleet.insert(*(row(job, stamp(at), 9, code) for job, at, code in runs))
        for job, at, code in runs:
            self.starts[job, OUTCOMES[code]].append(at)
        self.count += len(runs)

    def check(self, prometheus, owners={}):  # noqa: B006
        pick = self.random
        ranges = [(self.now - 31 * DAY, self.now)]
        ranges += [(at + shift, at + shift + 1) for at in self.bursts[:6] for shift in (-1, 0, 1)]
        while len(ranges) < 200:
            start = self.now - pick.randrange(30 * DAY)
            ranges.append((start, start + pick.randint(1, pick.choice([HOUR, DAY, 20 * DAY]))))
        for times in self.starts.values():
            times.sort()
        for start, stop in ranges:
            expected = Counter()
            for (job, outcome), times in self.starts.items():
                within = bisect_left(times, stop) - bisect_left(times, start)
                expected[owners.get(job, job), outcome] += within
            amounts = f"sum_over_time(fleetglass_runs_amount[{stop - start}s])"
            found = {
                (series["metric"]["agent"], series["metric"]["outcome"]): float(series["value"][1])
                for series in prometheus.query(f"sum by (agent, outcome) ({amounts}) != 0", stop)
            }
            assert found == +expected, (start, stop)


def test_ranges_stay_exact_through_repeats_a_rebuild_and_an_override(tmp_path, prometheus):
    machine = Machine(tmp_path, writing_to(prometheus))
    source = Source(machine)
    source.add(4500)
    machine.run("export", "--history")
    source.check(prometheus)

    assert ": 0 sent" in machine.run("export", "--history").stdout
    source.check(prometheus)

    source.add(500)
    machine.run("export")
    shutil.rmtree(machine.home)
    machine.run("export", "--history")
    source.check(prometheus)

    machine.variables["FLEETGLASS_JOB_AGENT_OVERRIDES"] = "probe=sync"
    machine.run("export")
    source.check(prometheus, owners={"probe": "sync"})


def test_ranges_stay_exact_through_twenty_kills(tmp_path, prometheus):
    """Kills come a random moment after a request, while there is more to read and send."""

    def relay(request):
        if request.signal != "metrics":
            return Answer()
        body = bytes(cramjam.snappy.compress_raw(request.body))
        reply = CLIENT.post(f"{prometheus.url}/api/v1/write", content=body)
        return Answer(reply.status_code, reply.content)

    with receivers.http() as backend:
        backend.answer = relay
        machine = Machine(tmp_path, backend.environment, OTEL_LOGS_EXPORTER="none")
        source, interrupted = Source(machine), 0
        for _ in range(20):
            source.add(600)
            seen = len(backend.requests)
            with machine.started("export", "--history") as process:
                eventually(lambda: len(backend.requests) > seen)  # noqa: B023
                time.sleep(source.random.uniform(0, 0.12))
                process.kill()
                killed = process.wait() < 0
            unsent = backend.total("fleetglass_runs_amount") < source.count
            interrupted += killed and (unsent or len(set(numbers(backend.spans))) < source.count)
        machine.run("export", "--history")
        assert interrupted > 10
        source.check(prometheus)
        assert set(numbers(backend.spans)) == set(range(1, source.count + 1))
        assert machine.stored("runs_total") == source.count


def test_only_what_is_new_goes_until_history_is_asked_for(tmp_path, prometheus):
    with receivers.http() as backend:
        machine = Machine(tmp_path, backend.environment, writing_to(prometheus))
        machine.ran("old", ago=DAY, count=3)
        assert "only with --history" in machine.run("export").stderr
        assert (runs_in(prometheus), backend.spans) == ({}, [])

        machine.ran("new", ago=HOUR, duration=HOUR)
        machine.run("export")
        assert (runs_in(prometheus), numbers(backend.spans)) == ({"new": 1}, [4])

        for _ in range(2):
            assert "--history" not in machine.run("export", "--history").stderr
        assert runs_in(prometheus) == {"old": 3, "new": 1}
        assert numbers(backend.spans) == numbers(backend.entries) == [1, 2, 3, 4]
