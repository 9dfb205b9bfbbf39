import json
import re
from contextlib import ExitStack
from functools import cache

import pytest

from fleetglass.bundle import team
from fleetglass.bundle.options import Options
from fleetglass.bundle.stack.stack import unavailable
from fleetglass.core import settings
from fleetglass.core.delivery.endpoint import basic
from tests import backends, json_server, receivers
from tests.doctor.grafana_stand_in import Grafana
from tests.machine import Machine, runs_in, writing_to
from tests.programs import eventually, fleetglass, free_port, need

TOKEN = "dummy-token"


@cache
def bundle():
    return team.files(Options(prometheus_uid="p", loki_uid="l", tempo_uid="t"), {})


def findings(machine, *words, status=0):
    report = json.loads(machine.run("doctor", "--json", *words, status=status).stdout)
    assert report["ok"] == (not status)
    return [f"{f['verdict']} {f['text']}" for f in report["findings"] if f["area"] == "grafana"]


def only(said, words):
    [line] = [line for line in said if words in line]
    return line


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with backends.prometheus(tmp_path_factory.mktemp("doctor")) as server:
        yield server


@pytest.fixture
def grafana(prometheus):
    stand_in = Grafana(bundle(), {"p": prometheus}, f"Bearer {TOKEN}")
    with json_server.serving(stand_in) as stand_in.url:
        yield stand_in


@pytest.fixture
def machine(tmp_path, prometheus, grafana):
    named = {"FLEETGLASS_GRAFANA_URL": grafana.url, "FLEETGLASS_GRAFANA_TOKEN": TOKEN}
    return Machine(tmp_path, writing_to(prometheus), named, FLEETGLASS_MACHINE=tmp_path.name)


def test_each_path_gets_a_real_probe(tmp_path):
    with receivers.http() as backend:
        Machine(tmp_path, backend.environment).run("doctor")
        [span], [entry] = backend.spans, backend.entries
        assert span["attributes"] == entry["attributes"] == {"fleetglass.record": "probe"}
        assert {sample.name for sample in backend.received("metrics")} == {"fleetglass_probe"}


def test_a_sound_grafana_passes_without_the_backends_that_get_nothing(machine, grafana):
    machine.ran(ago=60)
    machine.run("export", "--history")
    said = findings(machine)
    for words in ("dashboards.", "alert rules.", "arrived in datasource p", "panel queries ran"):
        assert only(said, words).startswith("ok ")
    assert only(said, "Datasource l:").startswith("note ")
    panels = (panel for board in grafana.boards.values() for panel in board["panels"])
    targets = [t for p in panels for t in p.get("targets", ()) if t["datasource"]["uid"] == "p"]
    assert f"All {len(targets)} panel" in only(said, "panel queries ran")
    assert len([query for query, _ in grafana.found if "intervalMs" in query]) == len(targets)


def test_whatever_did_not_load_or_arrive_is_named(machine, grafana):
    del grafana.boards["fleetglass-cost"]
    lost = grafana.rules.pop()["name"]
    grafana.rules[0] |= {"health": "error", "lastError": "data source not found"}
    panel = next(p for p in grafana.boards["fleetglass-agent"]["panels"] if p["type"] == "stat")
    panel["targets"][0]["expr"] = "sum("
    with receivers.http() as elsewhere:
        machine.variables |= elsewhere.environment
        said = findings(machine, "--wait", 0, status=1)
    for words in (
        "dashboards (cost)",
        f"alert rules ({lost})",
        "data source not found",
        "is not in datasource p",
        "Datasource l:",
        f"Agent: {panel['title']}",
    ):
        assert only(said, words).startswith("fail ")


def test_a_wrong_token_is_tried_once_and_not_shown(machine, grafana):
    machine.variables["FLEETGLASS_GRAFANA_TOKEN"] = "marmot"
    [line] = findings(machine, status=1)
    assert "HTTP 401" in line
    assert "marmot" not in line
    assert grafana.requests == 1


def test_a_grafana_that_is_down_fails_in_one_line(machine):
    [line] = findings(machine, "--grafana-url", f"http://127.0.0.1:{free_port()}", status=1)
    assert "Check grafana_url" in line


def test_the_bundled_grafana_is_asked_as_admin_and_no_panel_counts_a_probe(tmp_path):
    need("loki"), need("tempo")
    machine = Machine(tmp_path)
    machine.run("metrics")
    with ExitStack() as stack:
        names = ("prometheus", "loki", "tempo")
        servers = {name: stack.enter_context(getattr(backends, name)(tmp_path)) for name in names}
        machine.variables |= stack.enter_context(backends.gateway(tmp_path, **servers)).variables
        uids = {name[0]: server for name, server in servers.items()}
        grafana = Grafana(bundle(), uids, basic("admin", "dummy"))
        address = {"url": "", "ledger": "", "volumes": "", "protected": True}
        address["grafana"] = stack.enter_context(json_server.serving(grafana))
        (machine.home / "stack").mkdir()
        (machine.home / "stack/gateway.json").write_text(json.dumps(address))
        (machine.home / "grafana-password").write_text("dummy\n")
        said = findings(machine)
        assert not runs_in(servers["prometheus"])
    assert len([line for line in said if "arrived in" in line]) == 3
    asked = [(q, rows) for q, rows in grafana.found if "intervalMs" in q]
    assert {query["datasource"]["type"] for query, _ in asked} == set(names)
    # Logs lists every entry. A result that is not a stream would be a count.
    results = [row for query, rows in asked if query["datasource"]["uid"] == "l" for row in rows]
    assert [row["stream"]["fleetglass_record"] for row in results] == ["probe"]


def test_the_real_stack_loads_everything_and_gets_each_probe(tmp_path):
    if reason := unavailable(settings.load()):
        pytest.skip(f"needs a Docker engine with compose. {reason}")
    ports = {"FLEETGLASS_GRAFANA_PORT": free_port(), "FLEETGLASS_GATEWAY_PORT": free_port()}
    # The container's own loopback: the contact point loads, and nothing leaves.
    machine = Machine(tmp_path, ports, FLEETGLASS_ALERT_WEBHOOK_URL="http://127.0.0.1:9/$hook")
    machine.failed_with("error: smoke", ago=600)
    try:
        with machine.started("up") as process:

            def delivered():
                assert process.poll() is None, machine.output
                return (
                    machine.metric("importing") == machine.metric("delivery_backlog_records") == 0
                )

            # The first start pulls five images.
            eventually(delivered, seconds=1200)
            said = findings(machine)
        assert all(line.startswith("ok ") for line in said), said
        assert len([line for line in said if "arrived in" in line]) == 3
    finally:
        fleetglass("down", "--volumes", env=machine.environment)


def test_the_ledgers_size_is_whole_while_an_exporter_runs(tmp_path):
    machine = Machine(tmp_path)
    machine.ran(count=5000)
    with machine.serving() as exporter:
        [said] = re.findall(r"ledger.db, ([\d.]+) MB", machine.run("doctor").stdout)
        exporter.terminate()
        exporter.wait(30)
    assert float(said) == pytest.approx((machine.home / "ledger.db").stat().st_size / 1e6, abs=0.1)
