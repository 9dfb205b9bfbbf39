"""Faults that users of similar tools have met, where no single package's tests can show them."""

import json
import subprocess
import time
from collections import Counter

import psutil
import pytest
import yaml
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fleetglass.bundle import rules
from fleetglass.bundle.options import Options
from fleetglass.core.records.clock import wall_clock
from fleetglass.features.coding.actions import hook_settings as hook
from tests import backends
from tests.browser import api
from tests.bundle.panel_queries import PANELS, ask
from tests.consoles import attached, machine_with
from tests.fleets import NOW, Observer
from tests.machine import HOUR, Machine, writing_to
from tests.programs import FLEETGLASS, eventually
from tests.transcripts import SONNET, Transcript


def test_a_new_agent_that_fails_once_and_spends_a_dollar_alerts_and_shows_it(tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules.for_prometheus(Options())))
    config = {"global": {"evaluation_interval": "1s"}, "rule_files": [str(tmp_path / "rules.yaml")]}
    prices = json.dumps({SONNET: {"input": 1, "output": 1}})
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "lead", "cwd": "/work"})
    failing_client = ["/bin/sh", "-c", f"({hook.SCRIPT}); exit 1"]

    with backends.prometheus(tmp_path, config=config) as prometheus:
        variables = {"CLAUDE_CONFIG_DIR": tmp_path / "claude", "FLEETGLASS_PRICES": prices}
        machine = Machine(tmp_path, writing_to(prometheus), variables)

        def shown(panel, label):
            rows = ask(prometheus, PANELS[panel]["targets"][0], time.time() - HOUR)
            return {row["metric"].get(label): float(row["value"][1]) for row in rows}

        with machine.serving():
            command = [*FLEETGLASS, "record", "newcomer", "--", *failing_client]
            run = subprocess.run(command, input=event.encode(), env=machine.environment)
            assert run.returncode == 1
            Transcript(tmp_path / "claude", at=wall_clock()).prompt().reply(output=10**6).exit(1)

            firing = 'ALERTS{alertname="FleetglassRunFailedUnacknowledged",alertstate="firing"}'
            assert len(eventually(lambda: prometheus.query(firing), seconds=90)) == 1
            eventually(lambda: shown("cost: By job", "job_id") == {"newcomer": 1}, seconds=90)
            eventually(lambda: shown("cost: Spend in this range", "") == {None: 1})


def test_no_metric_grows_with_sessions_projects_or_tools_past_the_cap(tmp_path):
    def series_after(sessions):
        for n in sessions:
            session = Transcript(tmp_path, f"s{n}", f"p{n}", at=NOW - 10_000)
            session.prompt().use(f"t{n}", f"tool{n}").result(f"t{n}", error=n % 2 == 0)
        return Counter(metric.name for metric, _ in seen.read().state.values)

    with Observer(tmp_path / "state", claude_config_dir=tmp_path, series_cap=20) as seen:
        before = series_after(range(60))
        assert before["fleetglass_live_agent_state"] == 20
        assert series_after(range(60, 240)) == before


def test_another_origin_is_refused_a_terminal_before_any_process_starts(tmp_path):
    machine, foreign = machine_with(tmp_path), "http://elsewhere.test"
    with machine.serving() as exporter, api(machine) as client:
        server = psutil.Process(exporter.pid)
        before = set(server.children(recursive=True))
        assert (
            client.post("/api/terminals", json={}, headers={"Origin": foreign}).status_code == 403
        )
        address = f"{machine.url.replace('http', 'ws')}/api/terminals/socket?id=1"
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin=foreign, proxy=None).close()
        assert set(server.children(recursive=True)) <= before
        assert client.get("/api/terminals").json() == []

        with attached(machine, client.post("/api/terminals", json={}).json()["id"]):
            assert set(server.children(recursive=True)) - before
