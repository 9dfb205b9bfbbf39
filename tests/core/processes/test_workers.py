"""Tasks shared between processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from random import Random

import psutil
import pytest

from fleetglass.core.errors import Problem
from fleetglass.core.processes.workers import TASKS_AHEAD, Workers
from tests.programs import eventually
from tests.worker_tasks import die_elsewhere, meet, note, repeated


def children():
    """Spawning leaves a tracker of its resources running."""
    found = psutil.Process().children()
    return {each.pid for each in found if "resource_tracker" not in " ".join(command_of(each))}


def command_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


@pytest.fixture(autouse=True)
def leaves_no_process():
    before = children()
    yield
    assert children() <= before


@pytest.fixture(params=["forked", "spawned"])
def started(request, monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1 if request.param == "forked" else 2)


@pytest.mark.parametrize("count", [1, 3])
def test_results_of_any_size_come_in_order(started, count):
    random = Random(count)
    tasks = [(number, random.choice([0, 1, 1000, 300_000])) for number in range(60)]
    with Workers(repeated, tasks, count) as workers:
        for number, times in tasks:
            assert workers.next_result() == bytes([number]) * times


def test_this_process_works_beside_the_other(started, tmp_path):
    with Workers(meet, [tmp_path] * 2, 1) as workers:
        pids = {int(workers.next_result()) for _ in range(2)}
    assert len(pids) == 2
    assert os.getpid() in pids


def test_only_some_tasks_are_done_ahead(tmp_path):
    with Workers(note, [tmp_path / str(number) for number in range(50)], 1) as workers:
        workers.next_result()
        eventually(lambda: (tmp_path / str(TASKS_AHEAD)).exists())
        time.sleep(0.1)
    assert len(list(tmp_path.iterdir())) == TASKS_AHEAD + 1


def test_an_error_is_raised_in_its_turn(started):
    with Workers(repeated, [(1, 1), (2, 1), (256, 1), (4, 1)], 2) as workers:
        assert [workers.next_result(), workers.next_result()] == [b"\1", b"\2"]
        with pytest.raises(ValueError, match="range"):
            workers.next_result()
        assert workers.next_result() == b"\4"


def test_a_killed_worker_is_an_error_and_no_endless_wait(started, tmp_path):
    with Workers(die_elsewhere, [(tmp_path / "began", os.getpid())], 1) as workers:
        eventually((tmp_path / "began").exists)
        with pytest.raises(Problem, match="ended early"):
            workers.next_result()


def test_so_is_one_that_dies_before_it_has_read_its_many_tasks(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os; os._exit(1)")
    # The tracker of resources, which spawning starts once, must not die too.
    resource_tracker.ensure_running()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    tasks = [str(number) * 1000 for number in range(2000)]
    with pytest.raises(Problem, match="ended early"), Workers(str.encode, tasks, 1):
        pass


def test_busy_workers_end_with_a_parent_that_is_killed():
    code = """
import time
from fleetglass.core.processes.workers import Workers
with Workers(time.sleep, [600] * 9, 3):
    print(flush=True)
    time.sleep(600)
"""
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        count = len(psutil.Process(parent.pid).children())
        parent.send_signal(signal.SIGKILL)
        # The pipe ends only when every process that inherited it has.
        assert (count, parent.communicate(timeout=30)[0]) == (3, b"")
