"""What `up` says, and what becomes of a stack that was started without secrets."""

import json
import os
import pty
import select

import pytest

from benchmarks.stand_ins import stand_ins
from tests import backends, receivers
from tests.machine import Machine, numbers, runs_in
from tests.programs import free_port


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "bin").mkdir()
    ports = {"FLEETGLASS_GRAFANA_PORT": free_port(), "FLEETGLASS_GATEWAY_PORT": free_port()}
    return Machine(tmp_path, stand_ins(tmp_path / "bin"), ports)


def up(machine, **options):
    with machine.serving(command="up", **options) as process:
        process.terminate()
        assert process.wait(60) == 0


def secrets(machine):
    return [(machine.home / n).read_text().strip() for n in ("grafana-password", "gateway-secret")]


def test_a_terminal_shows_the_address_user_and_password_together(machine):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        up(machine, stderr=stderr)
        text = b""
        while b"still running" not in text:
            assert select.select([shown], [], [], 10)[0], text
            text += shown.read(4096)
    password, secret = secrets(machine)
    port = machine.variables["FLEETGLASS_GRAFANA_PORT"]
    assert f"http://localhost:{port}  user admin  password {password}\r\n" in text.decode()
    assert secret not in text.decode()
    assert password not in machine.output


def test_a_log_gets_no_secret_and_says_where_the_password_is(machine):
    up(machine)
    assert f"user admin, whose password is in {machine.home}/grafana-password" in machine.output
    assert not [secret for secret in secrets(machine) if secret in machine.output]


def test_a_stack_of_0_2_0_keeps_working_and_is_upgraded_with_nothing_sent_twice(
    machine, tmp_path, monkeypatch
):
    port, note = machine.variables["FLEETGLASS_GATEWAY_PORT"], machine.home / "stack/gateway.json"
    up(machine)
    password, _ = secrets(machine)
    written = json.loads(note.read_text())
    note.write_text(json.dumps({k: written[k] for k in ("url", "ledger", "volumes", "grafana")}))
    os.remove(machine.home / "gateway-secret")

    machine.ran(ago=600, count=2)
    with receivers.http(port=port) as old:
        assert "run `fleetglass up` once" in machine.run("export").stderr
        assert numbers(old.spans) == [1, 2]
        assert "FAIL  An earlier version started" in machine.run("doctor", status=1).stdout

    machine.ran(ago=300)
    up(machine)
    assert secrets(machine)[0] == password
    [started] = json.loads((tmp_path / "bin/engine.json").read_text())["stacks"].values()
    monkeypatch.setenv("FLEETGLASS_GATEWAY_SECRET", started["secret"])
    with (
        receivers.http() as new,
        backends.prometheus(tmp_path) as prometheus,
        backends.gateway(tmp_path, prometheus, new, new, port=port),
    ):
        assert "earlier version" not in machine.run("export").stderr
        assert numbers(new.spans) == [3]
        assert runs_in(prometheus) == {"sync": 1}
