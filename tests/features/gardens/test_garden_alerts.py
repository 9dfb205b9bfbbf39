"""Each garden alert rises at its threshold and clears."""

import subprocess
import sys

import pytest

from fleetglass.demo.writing import stamp
from fleetglass.features.gardens.sources import coordinators
from tests.gardens import NOW, Bed, GardenObserver, ago


def after(seconds):
    return NOW + seconds * 1000


@pytest.fixture
def bed(tmp_path):
    return Bed(tmp_path / "garden")


@pytest.fixture
def seen(tmp_path, bed):
    with GardenObserver(tmp_path / "state", bed.root) as observer:
        yield observer


def rises(seen, kind, second):
    """With the clock alone: nothing is read in between."""
    seen.read(NOW)
    seen.now = after(second) - 1
    before = {alert.kind for alert in seen.alerts}
    seen.now = after(second)
    return kind not in before and kind in {alert.kind for alert in seen.alerts}


@pytest.mark.parametrize(("kind", "second"), [("run_silence_risk", 180), ("run_silent", 300)])
def test_a_silent_run(bed, seen, kind, second):
    _, run = bed.running(NOW)
    assert rises(seen, kind, second)
    bed.output(seen.now, run, type="item.completed")
    assert seen.kinds() == set()


def test_the_thresholds_are_settings(bed, seen):
    bed.running(NOW)
    bed.queue(NOW, "2-b", assigned_to=None)
    seen.restart(garden_watchdog_seconds=10, garden_poll_seconds=2)
    assert rises(seen, "run_silent", 10)
    assert rises(seen, "goal_unassigned", 5)


def test_a_running_goal_without_a_run(bed, seen):
    goal = bed.queue(NOW)
    assert seen.kinds() == set()
    bed.move(NOW, goal, "running")
    assert seen.kinds() == {"goal_without_run"}
    bed.start(NOW, goal)
    assert seen.kinds() == set()


@pytest.mark.parametrize("kind", ["goal_not_dispatched", "cycle_stuck"])
def test_a_goal_that_nobody_picks_up(bed, seen, kind):
    goal = bed.queue(NOW)
    assert rises(seen, kind, 121)
    bed.start(seen.now, goal)
    assert seen.kinds() == set()


def test_an_unassigned_goal_gets_its_two_polls_once_assigned(bed, seen):
    goal = bed.queue(NOW, assigned_to=None)
    assert rises(seen, "goal_unassigned", 121)
    bed.move(seen.now, goal, "queued", assigned_to="mason")
    assert seen.kinds() == set()
    assert "goal_not_dispatched" in seen.kinds(after(242))


def test_a_goal_behind_a_busy_plant_gets_its_two_polls_once_that_is_free(bed, seen):
    goal, run = bed.running(NOW)
    bed.queue(NOW, "2-b")
    assert rises(seen, "goal_plant_busy", 121)
    bed.finish(after(130), goal, run, "success", {"source": "provider"})
    bed.close(after(130), goal, "success")
    assert seen.kinds(after(250)) == set()
    assert "goal_not_dispatched" in seen.kinds(after(251))


def test_a_goal_gets_its_two_polls_once_its_dependency_succeeds(bed, seen):
    bed.queue(ago(9000), "2-b", depends_on=["1-a"], assigned_to="weeder")
    bed.done(ago(8000), NOW)
    assert rises(seen, "goal_not_dispatched", 121)


def test_waiting_for_a_start_time_is_no_stall(bed, seen):
    bed.queue(ago(9000), not_before="2026-03-29T14:01:00.000+02:00")
    bed.queue(ago(9000), "2-b", depends_on=["1-a"])
    assert seen.kinds(after(59)) == {"goal_not_before"}
    assert seen.garden.cycle == "idle"
    assert seen.kinds(after(60)) == set()
    assert rises(seen, "goal_not_dispatched", 181)
    assert rises(seen, "cycle_stuck", 181)


@pytest.mark.parametrize("kind", ["DashboardInvocationStarted", "BackupTaken"])
def test_an_observers_event_hides_no_stall(bed, seen, kind):
    bed.queue(ago(500))
    bed.event(NOW, kind)
    assert "cycle_stuck" in seen.kinds()


@pytest.mark.parametrize(
    "words", [["pak2", "cycle"], ["/bin/pak2", "cycle", "--root", "."], ["system.cli", "cycle"]]
)
def test_a_stall_is_only_a_warning_while_the_coordinator_is_up(bed, seen, words):
    def stall():
        [alert] = [alert for alert in seen.read().alerts if alert.kind == "cycle_stuck"]
        return alert.severity, seen.garden.garden.processes

    bed.queue(ago(121))
    command = [sys.executable, "-c", "import sys; sys.stdin.read()", *words]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=bed.root.parent):
        assert stall() == ("critical", 0)
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=bed.root):
        assert stall() == ("warning", 1)
        assert seen.garden.garden.coordinator == "up"
    assert stall() == ("critical", 0)


def test_the_coordinator_is_unknown_where_processes_are_hidden(seen, monkeypatch):
    monkeypatch.setattr(coordinators.psutil, "pids", list)
    assert seen.read().garden.garden.coordinator == "unknown"
    assert seen.samples("garden_coordinator_processes") == {}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("conversation_needs_hop", {"last_pressure": {"band": "critical", "needs_hop": True}}),
        ("conversation_pressure", {"last_pressure": {"band": "high"}}),
        ("conversation_hop_pending", {"pending_hop": {"reason": "asked"}}),
    ],
)
def test_a_conversation_alerts_until_it_has_hopped(bed, seen, kind, fields):
    bed.talk(ago(60), session_id="s", last_pressure={"band": "medium"})
    assert seen.kinds() == set()
    bed.talk(ago(30), session_id="s", **fields)
    assert seen.kinds() == {kind}
    bed.talk(NOW, **fields | {"pending_hop": None, "last_checkpoint_at": stamp(NOW)})
    assert seen.kinds() == set()


@pytest.mark.parametrize(
    ("kind", "status", "source"),
    [
        *(
            ("run_failed", bad, "provider")
            for bad in ("failure", "killed", "timeout", "zero_output")
        ),
        ("cost_unknown", "success", "unknown"),
    ],
)
def test_a_finished_run_alerts_for_an_hour(bed, seen, kind, status, source):
    bed.done(ago(10), NOW, status=status, cost={"source": source})
    assert seen.kinds() == seen.kinds(after(3600)) == {kind}
    assert seen.kinds(after(3601)) == set()
