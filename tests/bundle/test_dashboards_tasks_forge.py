"""The Tasks and Forge pages on a real Prometheus, against the demo's own board and logs."""

import json
import time
from collections import Counter

import pytest

from fleetglass.core.records.clock import HOUR, wall_clock
from fleetglass.features.forge.demo import WORKERS, ForgeDemo
from fleetglass.features.tasks.demo import TasksDemo
from tests import backends
from tests.bundle.panel_queries import PANELS, ask, since
from tests.machine import Machine, writing_to

NANO = 1e-9


@pytest.fixture
def prometheus(tmp_path):
    with backends.prometheus(tmp_path) as server:
        yield server


def shown(prometheus, panel, label=None, index=0):
    """A stat's number, or a table's column by one of its labels."""
    rows = ask(prometheus, PANELS[panel]["targets"][index], since(10), time.time() + 2)
    column = {row["metric"].get(label): float(row["value"][1]) for row in rows}
    return pytest.approx(column if label else column[None])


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


def test_the_forge_page_equals_its_logs(tmp_path, prometheus):
    forge = ForgeDemo(tmp_path / "forge", seed=1)
    forge.write(wall_clock() - HOUR)
    machine = Machine(tmp_path, writing_to(prometheus), forge.environment())
    machine.run("export", "--history")
    requests, tokens, blocked = Counter(), Counter(), Counter()
    for agent in WORKERS:
        log = (forge.folder / agent / ".forge" / "serve.log").read_text()
        for event in map(json.loads, log.splitlines()):
            requests[agent] += event["event"] == "llm_call"
            tokens[agent] += event.get("input_tokens", 0) + event.get("output_tokens", 0)
            blocked[agent] += event["event"] == "egress_blocked"
    spent = json.loads(machine.run("cost", "--json").stdout)["totals"]["cost_usd"]
    assert spent
    assert blocked.total()

    assert shown(prometheus, "forge: Spend") == spent
    assert shown(prometheus, "forge: Egress blocked") == blocked.total()
    # The third agent had died before the first reading, so it is only stopped.
    assert shown(prometheus, "forge: Errored") == 0
    idle = {"notes-digest": 0}
    for index, expected in {1: requests, 3: tokens, 6: blocked}.items():
        assert shown(prometheus, "forge: Work in this range", "project", index) == idle | expected
