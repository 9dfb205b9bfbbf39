"""Counters and gauges on their way to Prometheus."""

import pytest

from tests import backends, receivers
from tests.machine import HOUR, Machine, runs_in, writing_to
from tests.programs import eventually
from tests.receivers import Answer


@pytest.fixture
def prometheus(tmp_path):
    with backends.prometheus(tmp_path, shipped=False) as server:
        yield server


def values(prometheus, query):
    return [float(series["value"][1]) for series in prometheus.query(query)]


def test_a_series_that_ends_is_gone_at_once(tmp_path, prometheus):
    machine = Machine(tmp_path, writing_to(prometheus))
    spec = machine.fleet.spec("brief")
    info = 'fleetglass_agent_info{agent="brief",job="fleetglass",instance="laptop"}'
    with machine.serving():
        eventually(lambda: values(prometheus, info) == [1])
        spec.unlink()
        eventually(lambda: values(prometheus, info) == [])
    assert values(prometheus, f"last_over_time({info}[5m])") == [1]


def test_a_change_in_a_withheld_label_does_not_end_its_series(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend))
        machine.fleet.spec("sync", "before")
        with machine.serving():
            eventually(lambda: backend.samples("fleetglass_agent_info", agent="sync"))
            machine.fleet.spec("sync", "after")
            machine.fleet.spec("witness")
            eventually(lambda: backend.samples("fleetglass_agent_info", agent="witness"))
        assert {sample.value for sample in backend.samples("fleetglass_agent_info")} == {1}


def test_a_first_success_is_pushed_without_waiting_for_the_next_round(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend))
        machine.fleet.spec("sync")
        with machine.serving():
            eventually(
                lambda: (
                    backend.samples("fleetglass_delivery_last_success_timestamp_seconds")
                    and backend.samples("fleetglass_agent_info")
                )
            )
        assert len(backend.samples("fleetglass_agent_info")) == 1


def test_a_new_agents_first_run_shows_and_its_counter_survives_a_kill(tmp_path, prometheus):
    machine = Machine(tmp_path, writing_to(prometheus))
    counter = 'fleetglass_runs_total{agent="newcomer",outcome="failed"}'
    for count in (1, 2):
        with machine.serving():
            machine.ran("newcomer", ago=count * 60, code=1)
            eventually(lambda: values(prometheus, counter) == [count])  # noqa: B023
            eventually(lambda: runs_in(prometheus, "5m") == {"newcomer": count})  # noqa: B023
    assert values(prometheus, f"resets({counter}[5m])") == [0]


def test_a_refused_series_is_counted_and_holds_up_no_other(tmp_path):
    def answer(request):
        poisoned = any(sample.labels.get("job_id") == "poison" for sample in request.items)
        return Answer(400, "label value too long") if poisoned else None

    with receivers.http() as backend:
        backend.answer = answer
        machine = Machine(tmp_path, writing_to(backend))
        for job in ("before", "poison", "zafter"):
            machine.ran(job, ago=HOUR)
        machine.run("export")
        pushed = {s.labels["agent"] for s in backend.samples("fleetglass_runs_total") if s.value}
        assert pushed == {"before", "zafter"}
        assert machine.stored("delivery_refused_total", signal="state") > 0


@pytest.mark.parametrize("lean", ["", "true"])
def test_only_a_lean_push_leaves_out_what_amounts_already_say(tmp_path, lean):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend), FLEETGLASS_LEAN_PUSH=lean)
        machine.ran(ago=HOUR, duration=7)
        machine.run("export", "--history")
    for name in ("run_duration_seconds_total", "agent_mean_duration_seconds"):
        assert machine.stored(name) == 7
        assert bool(backend.samples(f"fleetglass_{name}")) != bool(lean)
    assert backend.total("fleetglass_run_duration_seconds_amount") == 7
    assert backend.samples("fleetglass_runs_total")


def test_a_label_is_cut_to_what_mimir_takes(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend), FLEETGLASS_REMOTE_WRITE_CONTENT="logs")
        machine.fleet.spec("long", "é " * 5000)
        machine.fleet.spec("exact", "é " * 682 + "é")
        machine.run("export")
    said = {s.labels["agent"]: s.labels for s in backend.samples("fleetglass_agent_info")}
    assert said["long"]["description"] == "é " * 681 + "é…"
    assert said["exact"]["description"] == "é " * 682 + "é"
