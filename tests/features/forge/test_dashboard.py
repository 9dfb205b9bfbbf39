"""The Forge page on a real Prometheus, against the demo's own logs."""

import json
from collections import Counter

import pytest

from fleetglass.core.records.clock import HOUR, wall_clock
from fleetglass.features.forge.demo import WORKERS, ForgeDemo
from tests import backends
from tests.bundle.panel_queries import shown
from tests.machine import Machine, writing_to


@pytest.fixture
def prometheus(tmp_path):
    with backends.prometheus(tmp_path) as server:
        yield server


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
