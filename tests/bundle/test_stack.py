import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from fleetglass.bundle.stack import stack
from fleetglass.core.errors import Problem
from fleetglass.core.settings import Settings
from tests.programs import fleetglass, free_port, need

PODMAN_INFO = "netavark /made/up/podman.sock"


class Engine:
    def __init__(self, path):
        self.path = path
        path.write_text(json.dumps({"stacks": {}, "volumes": {}, "events": [], "failing": {}}))

    def __getitem__(self, key):
        return json.loads(self.path.read_text())[key]

    def __setitem__(self, key, value):
        self.path.write_text(json.dumps(json.loads(self.path.read_text()) | {key: value}))

    @property
    def stack(self):
        [only] = self["stacks"].values()
        return only


def install(program, first="", podman=""):
    script = Path(__file__).with_name("docker_stand_in.py")
    command = f'STAND_IN_PODMAN="{podman}" exec "{sys.executable}" "{script}" {first} "$@"'
    program.write_text(f"#!/bin/sh\n{command}\n")
    program.chmod(0o755)


@pytest.fixture
def compose():
    """The real one, found before the stand-ins take over PATH."""
    return need("docker-compose")


@pytest.fixture
def engine(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    install(tmp_path / "bin/docker")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("STAND_IN_ENGINE", str(tmp_path / "engine.json"))
    return Engine(tmp_path / "engine.json")


@pytest.fixture
def podman(tmp_path, engine):
    """Podman in Docker's place. This is the folder of programs."""
    (tmp_path / "bin/docker").unlink()
    install(tmp_path / "bin/podman", podman=PODMAN_INFO)
    return tmp_path / "bin"


@pytest.fixture
def settings(tmp_path, engine):
    home = tmp_path / "it's $my: state"
    return Settings(home=home, grafana_port=free_port(), gateway_port=free_port())


def address(settings):
    return json.loads((settings.home / "stack/gateway.json").read_text())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_start_says_where_the_stack_is_and_shows_progress(settings, capfd):
    started = stack.start(settings, "first")
    assert started.grafana_url == f"http://localhost:{settings.grafana_port}"
    assert started.gateway_url == f"http://127.0.0.1:{settings.gateway_port}"
    assert address(settings).items() >= {"url": started.gateway_url, "ledger": "first"}.items()
    assert "Healthy" in capfd.readouterr().err


@pytest.mark.parametrize("umask", [0o077, 0])
def test_containers_can_read_their_files_but_nobody_the_secrets(settings, engine, umask):
    previous = os.umask(umask)
    try:
        stack.start(settings, "first")
    finally:
        os.umask(previous)
    rendered = list((settings.home / "stack").rglob("*"))
    assert {(path.is_dir(), mode(path)) for path in rendered} == {(True, 0o755), (False, 0o644)}
    assert mode(settings.home) == 0o700
    for key, name in ("password", "grafana-password"), ("secret", "gateway-secret"):
        assert mode(settings.home / name) == 0o600
        secret = (settings.home / name).read_text().strip()
        assert len(secret) >= 20
        assert engine.stack[key] == secret
        assert secret not in " ".join(engine.stack["arguments"])
        assert not [path for path in rendered if path.is_file() and secret in path.read_text()]
    assert engine.stack["password"] != engine.stack["secret"]


@pytest.mark.parametrize(("demo", "anonymous"), [(False, "false"), (True, "true")])
def test_only_the_demo_needs_no_sign_in(settings, engine, demo, anonymous):
    stack.start(settings, "first", demo=demo)
    environment = engine.stack["services"]["grafana"]["environment"]
    assert environment["GF_AUTH_ANONYMOUS_ENABLED"] == anonymous


@pytest.mark.parametrize(("name", "label"), [("it's $my state", "z"), ("my: state", None)])
def test_compose_accepts_the_rendered_stack(compose, settings, tmp_path, name, label):
    stack.start(settings := replace(settings, home=tmp_path / name), "first")
    command = [compose, "-f", settings.home / "stack/compose.yaml", "config", "--format", "json"]
    assert b"with fleetglass up" in subprocess.run(command, capture_output=True).stderr
    secret = {"FLEETGLASS_GATEWAY_SECRET": "dummy"}
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | secret)
    assert (result.returncode, result.stderr) == (0, "")
    services = json.loads(result.stdout)["services"]
    assert set(services) == {"grafana", "prometheus", "loki", "tempo", "gateway"}
    ports = {
        (p["host_ip"], int(p["published"])) for s in services.values() for p in s.get("ports", [])
    }
    assert ports == {("127.0.0.1", settings.grafana_port), ("127.0.0.1", settings.gateway_port)}
    for mount in (m for s in services.values() for m in s["volumes"] if m["type"] == "bind"):
        assert any(Path(mount["source"].replace("$$", "$")).iterdir())
        assert mount["bind"].get("selinux") == label


def test_password_and_volumes_outlast_down_and_up(settings, engine):
    stack.start(settings, "first")
    before = engine.stack, address(settings)
    stack.stop(settings)
    assert not engine["stacks"]
    assert not (settings.home / "stack/gateway.json").exists()
    stack.start(settings, "first")
    assert (engine.stack, address(settings)) == before


def test_a_volume_deleted_by_hand_counts_as_new(settings, engine):
    stack.start(settings, "first")
    before = address(settings)["volumes"]
    stack.stop(settings)
    engine["volumes"] = {k: v for k, v in engine["volumes"].items() if not k.endswith("loki")}
    stack.start(settings, "first")
    assert address(settings)["volumes"] != before


@pytest.mark.parametrize("folder_deleted", [False, True])
def test_a_new_ledger_replaces_the_stack_and_leaves_the_old_data(settings, engine, folder_deleted):
    stack.start(settings, "first")
    old, before = set(engine.stack["volumes"]), address(settings)["volumes"]
    if folder_deleted:
        shutil.rmtree(settings.home)
    stack.start(settings, "second")
    assert engine["events"] == ["up", "down", "up"]
    assert old.isdisjoint(engine.stack["volumes"])
    assert old < set(engine["volumes"])
    assert address(settings)["volumes"] != before


def test_down_with_volumes_deletes_only_this_state_folders_data(settings, engine, tmp_path):
    other = Settings(home=tmp_path / "other", grafana_port=free_port(), gateway_port=free_port())
    stack.start(other, "first")
    kept = engine.stack["volumes"]
    stack.start(settings, "first")
    stack.start(settings, "second")
    result = fleetglass("down", "--volumes", "--home", settings.home)
    assert (result.returncode, result.stderr) == (0, "")
    assert "deleted" in result.stdout
    assert list(engine["volumes"]) == engine.stack["volumes"] == kept


def test_a_dashboard_of_an_earlier_version_is_removed(settings):
    stray = settings.home / "stack/grafana/dashboards/retired.json"
    stray.parent.mkdir(parents=True)
    stray.write_text("{}")
    stack.start(settings, "first")
    assert not stray.exists()


@pytest.mark.parametrize("name", ["grafana_port", "gateway_port"])
def test_a_taken_port_is_named_with_its_setting(settings, engine, name):
    port = getattr(settings, name)
    expected = f"Port {port} is taken. Set FLEETGLASS_{name.upper()}"
    with socket.create_server(("127.0.0.1", port)), pytest.raises(Problem, match=expected):
        stack.start(settings, "first")
    assert not engine["events"]


def test_our_own_running_stack_may_hold_the_ports(settings, engine):
    stack.start(settings, "first")
    with socket.create_server(("127.0.0.1", settings.grafana_port)):
        stack.start(settings, "first")
    assert engine["events"] == ["up", "up"]


def test_another_stack_on_the_port_is_named_and_left_running(settings, engine, tmp_path):
    stack.start(settings, "first")
    [project] = engine["stacks"]
    with pytest.raises(Problem, match=f"docker compose -p {project} down"):
        stack.start(replace(settings, home=tmp_path / "demo"), "second")
    assert engine["events"] == ["up"]


def test_one_port_cannot_serve_twice(settings):
    with pytest.raises(Problem, match="FLEETGLASS_PORT and FLEETGLASS_GATEWAY_PORT are both"):
        stack.start(replace(settings, port=settings.gateway_port), "first")


def test_a_failed_start_leaves_no_destination(settings, engine):
    stack.start(settings, "first")
    engine["failing"] = {"up": "no space left on device"}
    with pytest.raises(Problem, match="Docker Compose failed"):
        stack.start(settings, "second")
    assert not (settings.home / "stack/gateway.json").exists()


@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        ({"compose version": "unknown command"}, "no compose plugin"),
        ({"version": "Cannot connect to the Docker daemon"}, "not running"),
        ({"version": "permission denied while trying to connect"}, "`docker` group"),
    ],
)
def test_an_unusable_docker_is_explained(settings, engine, failing, reason):
    engine["failing"] = failing
    assert stack.start(settings, "first") is None
    assert reason in stack.unavailable(settings)
    assert not settings.home.exists()


@pytest.mark.parametrize("as_docker", [False, True])
def test_podman_is_found_and_keeps_its_volumes(settings, engine, podman, as_docker, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "unix:///made/up/docker.sock")
    if as_docker:
        install(podman / "docker", podman=PODMAN_INFO)
    stack.start(settings, "first")
    before = address(settings)
    stack.start(settings, "first")
    assert (address(settings), engine["events"]) == (before, ["up", "up"])
    assert engine.stack["host"] is None
    stack.stop(settings, volumes=True)
    assert engine["stacks"] == engine["volumes"] == {}


def test_podman_without_a_compose_command_gets_docker_compose(settings, engine, podman):
    (podman / "podman").rename(podman / "old")
    (podman / "podman").write_text('#!/bin/sh\n[ "$1" != compose ] && exec old "$@"\n')
    (podman / "podman").chmod(0o755)
    assert "Install docker-compose" in stack.unavailable(settings)
    install(podman / "docker-compose", first="compose")
    stack.start(settings, "first")
    assert engine.stack["host"] == "unix:///made/up/podman.sock"


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("compose", "podman-compose version 1.6.0", "Install docker-compose"),
        ("failing", {"compose ls": "no such file"}, "enable --now podman.socket"),
        ("failing", {"{{.Host.NetworkBackend}} {{.Host.RemoteSocket.Path}}": "no"}, "podman info"),
    ],
)
def test_an_unusable_podman_is_explained(settings, engine, podman, key, value, reason):
    engine[key] = value
    assert stack.start(settings, "first") is None
    assert reason in stack.unavailable(settings)


def test_podman_with_cni_is_explained(settings, podman):
    install(podman / "podman", podman="cni /made/up/podman.sock")
    assert "netavark" in stack.unavailable(settings)


@pytest.mark.parametrize("started_by_0_2_0", [False, True])
def test_a_stopped_docker_keeps_its_stack_from_podman(settings, engine, tmp_path, started_by_0_2_0):
    install(tmp_path / "bin/podman", podman=PODMAN_INFO)
    stack.start(settings, "first")
    if started_by_0_2_0:
        (settings.home / "stack/engine").unlink()
    engine["failing"] = {"version": "Cannot connect to the Docker daemon"}
    assert stack.unavailable(settings) == "Docker's engine is not running. Start it."
    assert stack.unavailable(replace(settings, home=tmp_path / "new")) is None
    (tmp_path / "bin/docker").unlink()
    assert stack.unavailable(settings) is None


def test_snaps_docker_gets_files_that_it_can_read(settings, engine, tmp_path, scratch_home):
    docker = tmp_path / "bin/docker"
    docker.symlink_to(docker.rename(tmp_path / "snap"))
    started = stack.start(settings, "first")
    [file] = scratch_home.glob("snap/docker/common/*/compose.yaml")
    assert str(file) in engine.stack["arguments"]
    assert mode(file.parent) == 0o700
    assert engine.stack["no_new_privileges"] == "false"
    assert stack.started(settings) == started
    stack.start(settings, "first")
    assert engine["events"] == ["up", "up"]
    stack.stop(settings, volumes=True)
    assert not file.parent.exists()


def test_without_docker_nothing_starts_and_down_says_why(settings, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert stack.start(settings, "first") is None
    result = fleetglass("down")
    assert result.returncode == 1
    assert result.stderr.startswith("fleetglass: Docker is not installed.")


def test_a_webhook_is_provisioned_without_its_url_and_withdrawn_when_unset(settings, engine):
    def alerting_files():
        return {path.stem for path in settings.home.glob("stack/grafana/provisioning/alerting/*")}

    stack.start(settings, "first")
    assert alerting_files() == {"fleetglass"}
    plain = engine.stack["services"]["grafana"]

    url = "https://example.com/hook?key=$marmot"
    started = stack.start(replace(settings, alert_webhook_url=url), "first")
    assert stack.started(replace(settings, grafana_port=1)) == started
    assert alerting_files() == {"fleetglass", "notifications"}
    assert engine.stack["webhook"] == url
    assert engine.stack["services"]["grafana"]["labels"] != plain["labels"]
    assert not [p for p in settings.home.rglob("*") if p.is_file() and "marmot" in p.read_text()]

    stack.start(settings, "first")
    assert alerting_files() == {"fleetglass", "withdrawal"}
    with pytest.raises(Problem, match="alert_webhook_url is not an http"):
        stack.start(replace(settings, alert_webhook_url="example.com"), "first")
