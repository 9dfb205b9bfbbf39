import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fleetglass.bundle import tree
from tests.programs import need

ROOT = Path(__file__).parents[2]
BACKENDS = ("prometheus", "loki", "tempo")


def resolved(file, *flags, **variables):
    """What compose makes of a committed file, with no .env."""
    command = [
        need("docker-compose"),
        "--env-file",
        os.devnull,
        "-f",
        ROOT / file,
        *flags,
        "config",
    ]
    environment = {"HOME": os.environ["HOME"], **variables}
    result = subprocess.run([*command, "--format=json"], capture_output=True, env=environment)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)


def mounts(service, kind):
    return [mount for mount in service["volumes"] if mount["type"] == kind]


def test_the_committed_files_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "fleetglass.bundle", tmp_path], check=True)
    fresh = {name: (tmp_path / name).read_text() for name in tree.files()}
    stale = [n for n in fresh if not (ROOT / n).is_file() or (ROOT / n).read_text() != fresh[n]]
    assert not stale, "run `python -m fleetglass.bundle`"
    assert not tree.strays(ROOT, fresh)


def test_promtool_accepts_the_prometheus_file():
    command = [need("promtool"), "check", "config", ROOT / "prometheus/prometheus.yaml"]
    assert subprocess.run(command).returncode == 0


@pytest.mark.parametrize("file", ["compose.yaml", "compose.demo.yaml"])
class TestEitherComposeFile:
    def test_only_grafana_and_the_gateway_are_published_and_on_loopback(self, file):
        services = resolved(file, FLEETGLASS_GATEWAY_PORT="9000")["services"]
        assert {
            (name, port["host_ip"], port["published"])
            for name, service in services.items()
            for port in service.get("ports", [])
        } == {("grafana", "127.0.0.1", "7791"), ("gateway", "127.0.0.1", "9000")}

    def test_the_host_is_only_read_and_nothing_is_created(self, file, scratch_home):
        for service in resolved(file)["services"].values():
            for mount in mounts(service, "bind"):
                assert mount["read_only"]
                assert mount["source"] == "/etc/localtime" or Path(mount["source"]).is_dir()
        assert not list(scratch_home.iterdir())

    def test_selinux_relabels_the_clone_and_never_the_users_files(self, file):
        for name, service in resolved(file)["services"].items():
            for mount in mounts(service, "bind"):
                if name == "exporter":
                    assert "selinux" not in mount["bind"]
                    assert "label:disable" in service["security_opt"]
                else:
                    assert mount["bind"]["selinux"] == "z"
                    assert mount["bind"].get("create_host_path", True)

    def test_it_asks_for_nothing_that_podman_refuses(self, file):
        for service in resolved(file)["services"].values():
            assert service["logging"]["driver"] == "json-file"
            assert not (service.get("init") and service.get("pid"))
            assert not [entry for entry in service.get("tmpfs", []) if "uid=" in entry]

    @pytest.mark.parametrize(("given", "value"), [("", "true"), ("false", "false")])
    def test_no_new_privileges_can_be_lifted_for_snap(self, file, given, value):
        for service in resolved(file, FLEETGLASS_NO_NEW_PRIVILEGES=given)["services"].values():
            assert f"no-new-privileges:{value}" in service["security_opt"]

    def test_only_grafana_may_use_an_injected_proxy(self, file):
        services = resolved(file)["services"]
        assert "--noproxy" in services.pop("grafana")["healthcheck"]["test"]
        for service in services.values():
            assert service["environment"].items() >= {"NO_PROXY": "*", "no_proxy": "*"}.items()

    def test_the_host_has_no_address_beside_the_backends(self, file):
        document = resolved(file)
        [network] = {key for name in BACKENDS for key in document["services"][name]["networks"]}
        options = document["networks"][network]["driver_opts"]
        assert options == {"com.docker.network.bridge.inhibit_ipv4": "true"}

    def test_the_exporter_reaches_the_gateway_and_nothing_outside(self, file):
        document = resolved(file)
        exporter, gateway = (document["services"][name] for name in ("exporter", "gateway"))
        [network] = exporter["networks"]
        assert document["networks"][network]["internal"]
        assert network in gateway["networks"]
        url = f"http://gateway:{gateway['ports'][0]['target']}"
        assert exporter["environment"]["FLEETGLASS_STACK_URL"] == url

    def test_only_the_gateway_and_the_exporter_have_the_secret(self, file):
        services = resolved(file)["services"]
        holders = {
            name: (mount["target"], mount.get("read_only", False))
            for name, service in services.items()
            for mount in mounts(service, "volume")
            if mount["source"] == "secret"
        }
        assert holders == {"gateway": ("/var/tmp", False), "exporter": ("/var/tmp", True)}
        named = services["exporter"]["environment"]["FLEETGLASS_STACK_SECRET_FILE"]
        assert f"kept={named}\n" in (ROOT / "gateway/start.sh").read_text()

    def test_only_the_demo_needs_no_sign_in(self, file):
        environment = resolved(file)["services"]["grafana"]["environment"]
        assert environment["GF_AUTH_ANONYMOUS_ENABLED"] == json.dumps("demo" in file)

    def test_the_time_zone_is_passed_only_when_set(self, file):
        assert resolved(file)["services"]["exporter"]["environment"].get("TZ") is None
        zoned = resolved(file, TZ="Asia/Tokyo")["services"]["exporter"]
        assert zoned["environment"]["TZ"] == "Asia/Tokyo"


def seen_by_the_exporter(document):
    found = mounts(document["services"]["exporter"], "bind")
    assert all(mount["read_only"] and mount["source"] == mount["target"] for mount in found)
    return {mount["source"] for mount in found} - {"/etc/localtime"}


def test_the_exporter_sees_the_home_or_only_the_folder_that_is_named(scratch_home):
    assert seen_by_the_exporter(resolved("compose.yaml")) == {str(scratch_home)}
    assert seen_by_the_exporter(resolved("compose.yaml", FLEETGLASS_MOUNT="/srv/a")) == {"/srv/a"}


def test_a_copy_of_the_zone_file_can_take_its_place():
    exporter = resolved("compose.yaml", FLEETGLASS_LOCALTIME="/srv/zone")["services"]["exporter"]
    sources = {mount["target"]: mount["source"] for mount in mounts(exporter, "bind")}
    assert sources["/etc/localtime"] == "/srv/zone"


def test_the_manuals_override_adds_transcripts(tmp_path, scratch_home):
    [override] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/stack.md").read_text(), re.DOTALL)
    (tmp_path / "override.yaml").write_text(override)
    narrowed = {"FLEETGLASS_MOUNT": str(scratch_home / ".kiro")}
    document = resolved("compose.yaml", "-f", tmp_path / "override.yaml", **narrowed)
    seen = seen_by_the_exporter(document)
    folders = ".kiro", ".claude/projects", ".codex/sessions", ".gemini/tmp"
    assert seen == {str(scratch_home / folder) for folder in folders}


def test_the_demo_has_no_real_data_and_its_own_ends_with_it():
    real, demo = resolved("compose.yaml"), resolved("compose.demo.yaml")
    assert {volume["name"] for volume in real["volumes"].values()}.isdisjoint(
        volume["name"] for volume in demo["volumes"].values()
    )
    assert not mounts(demo["services"]["exporter"], "bind")
    for name in BACKENDS:
        [data], backend = mounts(real["services"][name], "volume"), demo["services"][name]
        assert not mounts(backend, "volume")
        assert [entry.split(":")[0] for entry in backend["tmpfs"]] == [data["target"]]
        assert backend["pid"] == "service:exporter"


def grafana_gets(variable, volume, injected=(), **variables):
    """Run Grafana's entrypoint, with a program that prints one variable in Grafana's place."""
    grafana = resolved("compose.yaml", **variables)["services"]["grafana"]
    *shell, script = grafana["entrypoint"]
    script = script.replace("$$", "$").replace("/var/lib/grafana", str(volume))
    script = script.replace("/run.sh", f"printenv {variable}")
    environment = {"PATH": os.environ["PATH"], **dict(injected), **grafana["environment"]}
    printed = subprocess.run([*shell, script], env=environment, capture_output=True, text=True)
    return re.sub(r"Sign in as admin.*/admin-password\n", "", printed.stdout)


@pytest.mark.parametrize("name", ["NO_PROXY", "no_proxy"])
def test_grafana_reaches_the_backends_and_the_users_exceptions_without_a_proxy(tmp_path, name):
    exceptions = grafana_gets("NO_PROXY", tmp_path, {name: ".corp.example"})
    assert exceptions == "prometheus,loki,tempo,.corp.example\n"


def test_grafana_never_starts_with_a_known_password(tmp_path):
    def start(volume, **variables):
        return grafana_gets("GF_SECURITY_ADMIN_PASSWORD", tmp_path / volume, **variables)

    (tmp_path / "one").mkdir()
    (tmp_path / "two").mkdir()
    password = start("one")
    assert len(password) > 30
    assert start("one") == password == (tmp_path / "one/admin-password").read_text()
    assert start("two") not in (password, "")
    assert start("two", FLEETGLASS_ADMIN_PASSWORD="chosen") == "chosen\n"
    assert start("unwritable") == ""
