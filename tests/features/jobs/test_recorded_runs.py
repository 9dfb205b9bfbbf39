import json
import os
import shutil
import signal
import subprocess

import pytest

from fleetglass.core.records.clock import wall_clock
from tests.programs import FLEETGLASS, eventually, fleetglass


@pytest.fixture
def spool(seen, monkeypatch):
    monkeypatch.setenv("FLEETGLASS_HOME", str(seen.settings.home))
    return seen.settings.spool / "runs"


@pytest.fixture
def recorder(seen, spool):
    """A run that has written one line, and goes on until its input is closed."""
    command = [*FLEETGLASS, "record", "sync", "--", "sh", "-c", "echo one; cat; echo two"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: read(seen).texts)
        yield process


def read(seen):
    return seen.read(wall_clock())


def test_a_run_is_running_and_then_finished(seen, spool, recorder):
    assert (seen.samples("agent_running"), seen.runs) == ({"sync": 1}, [])
    recorder.communicate()
    [run] = read(seen).runs
    assert (run.outcome, run.exit_code, seen.samples("agent_running")) == (
        "success",
        0,
        {"sync": 0},
    )
    assert [(line.text, line.trace_id) for line in seen.lines] == [
        ("one", run.trace_id),
        ("two", run.trace_id),
    ]
    assert os.listdir(spool) == []


def test_a_killed_recorder_leaves_a_lost_run(seen, recorder):
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    [run] = read(seen).runs
    assert (run.outcome, run.duration, run.causes, run.log_tail) == (
        "failed",
        None,
        ("lost",),
        "one",
    )
    assert seen.samples("agent_running") == {"sync": 0}


def test_a_failure_is_diagnosed_from_its_output(seen, spool):
    fleetglass("record", "it's", "--", "sh", "-c", "echo 'error: HTTP 429'; exit 3")
    [run] = read(seen).runs
    assert (run.job, run.exit_code, run.causes) == ("it's", 3, ("rate_limit",))


@pytest.mark.parametrize("deleted", [[], [".log"], [".log", ".start"]])
def test_a_crash_between_commit_and_deletion_repeats_nothing(seen, spool, tmp_path, deleted):
    fleetglass("record", "sync", "--", "echo", "one")
    shutil.copytree(spool, tmp_path / "left")
    read(seen)
    for path in (tmp_path / "left").iterdir():
        if path.suffix not in deleted:
            shutil.copy(path, spool)
    read(seen.restart())
    assert (seen.samples("runs_total"), seen.texts) == ({("sync", "sync", "success"): 1}, ["one"])
    assert os.listdir(spool) == []


@pytest.mark.parametrize("content", [b"", b"\0" * 40])
@pytest.mark.parametrize(
    ("emptied", "job", "outcome"),
    [("*.end", "sync", "failed"), ("*.start", "unknown", "success"), ("*", "unknown", "failed")],
)
def test_files_emptied_by_a_power_cut_still_count(seen, spool, content, emptied, job, outcome):
    fleetglass("record", "sync", "--", "echo", "one")
    for path in spool.glob(emptied):
        path.write_bytes(content)
    assert read(seen).samples("runs_total") == {(job, job, outcome): 1}
    assert (os.listdir(spool), seen.flaws("record")) == ([], {})


@pytest.mark.parametrize("end", [{"duration": 2**63}, {"duration": -1}, {"exit_code": 2**64}])
def test_values_that_cannot_be_stored_cost_only_their_run(seen, spool, end):
    spool.mkdir(parents=True)
    start = {"job": "sync", "at": seen.now, "command": "", "span_id": "ab" * 8}
    for digit, began, ended in (("1", {}, end), ("2", {"at": 2**64}, {}), ("3", {}, {})):
        (spool / f"{digit * 32}.start").write_text(json.dumps(start | began))
        (spool / f"{digit * 32}.end").write_text(
            json.dumps({"duration": 0, "exit_code": 0} | ended)
        )
    assert [(run.number[0], run.lost) for run in seen.read().runs] == [("1", True), ("3", False)]
    assert seen.flaws("record") == {f"{'2' * 32}.start": "a time is out of range"}
