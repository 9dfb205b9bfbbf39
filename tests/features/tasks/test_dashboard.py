"""The Tasks page on a real Prometheus, against the demo's own board."""

import json
from collections import Counter

import pytest

from fleetglass.core.records.clock import HOUR, wall_clock
from fleetglass.features.tasks.demo import TasksDemo
from tests import backends
from tests.bundle.panel_queries import shown
from tests.machine import Machine, writing_to

NANO = 1e-9


@pytest.fixture
def prometheus(tmp_path):
    with backends.prometheus(tmp_path) as server:
        yield server


def dollars(tasks, field, by):
    sums = Counter()
    for task in tasks:
        sums[task[by]] += task[field] * NANO
    return sums


def test_the_tasks_page_equals_the_board(tmp_path, prometheus):
    machine = Machine(tmp_path, writing_to(prometheus))
    TasksDemo(machine.home, seed=1).write(wall_clock() - HOUR)
    machine.run("export", "--history")
    tasks = json.loads(machine.run("task", "export").stdout)["tasks"]
    real = [task for task in tasks if task["ended"] and not task["simulated"]]
    done = [task for task in real if task["state"] == "done"]
    assert 0 < len(done) < len(real)

    cost, missed = (sum(t["cost"] for t in done), sum(abs(t["cost"] - t["estimate"]) for t in done))
    for panel, expected in {
        "Spent on tasks": sum(task["cost"] for task in real) * NANO,
        "Saved by routing": (sum(task["top_cost"] for task in done) - cost) * NANO,
        "Estimate error": missed / cost,
        "Open tasks": sum(not task["ended"] for task in tasks),
        "Simulated, not spent": sum(task["cost"] for task in tasks if task["simulated"]) * NANO,
    }.items():
        assert shown(prometheus, f"tasks: {panel}") == expected, panel
    assert shown(prometheus, "tasks: Spend by model", "model") == dollars(real, "cost", "model")
    for index, field in enumerate(("estimate", "cost")):
        column = shown(prometheus, "tasks: Estimate against actual", "type", index)
        assert column == dollars(done, field, "type")
