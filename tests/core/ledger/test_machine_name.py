"""The default name differs between machines, and is the same when a state folder is made again."""

import os
import platform
import re
import shutil
import socket
import sys
import time

import pytest

from fleetglass.core.ledger import machine_name
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.settings import Settings
from tests import backends, receivers
from tests.fleets import row
from tests.machine import HOUR, Machine, runs_in, stamp, writing_to

HOST = socket.gethostname().split(".")[0]
ID, CARD = "etc/machine-id", "sys/class/net/eth0"
BOOT, FIRST_PROCESS = "proc/sys/kernel/random/boot_id", "proc/1/stat"


def card(folder, address, assigned="0"):
    files = {"device": "", "address": address, "addr_assign_type": assigned}
    return {f"{folder}/{name}": text for name, text in files.items()}


def started(tick):
    return {FIRST_PROCESS: f"1 (my init) S {'0 ' * 18}{tick} 7"}


LINUX = {ID: "a" * 32, BOOT: "first", **started(5), **card(CARD, "00:00:5e:00:53:01")}
DOCKER = LINUX | {".dockerenv": ""}


def name_in(home):
    with Ledger(Settings(home=home)) as ledger:
        return ledger.machine


@pytest.fixture
def name_on(tmp_path, tmp_path_factory, monkeypatch):
    """The name that a new state folder gets on a system with these files."""
    monkeypatch.setattr(sys, "platform", "linux")

    def name(files, kernel="6.1.0"):
        monkeypatch.setattr(machine_name, "ROOT", root := tmp_path_factory.mktemp("root"))
        monkeypatch.setattr(platform, "release", lambda: kernel)
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(f"{text}\n")
        return machine_name.default(tmp_path)

    return name


def test_two_machines_with_one_host_name_and_the_same_hourly_job_give_96_runs(tmp_path):
    hours = [stamp(time.time() - hour * HOUR) for hour in range(1, 49)]
    with backends.prometheus(tmp_path) as prometheus:
        for folder in ("one", "other"):
            machine = Machine(tmp_path / folder, writing_to(prometheus), FLEETGLASS_MACHINE="")
            machine.fleet.insert(*(row("sync", hour) for hour in hours))
            machine.run("export", "--history")
        assert runs_in(prometheus) == {"sync": 96}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (LINUX, LINUX | {ID: "b" * 32}),
        (LINUX, LINUX | card(CARD, "00:00:5e:00:53:02")),
        (DOCKER, DOCKER | started(6)),
        (DOCKER, DOCKER | {BOOT: "another host"}),
        ({BOOT: "first"}, {BOOT: "another host"}),
    ],
    ids=["installs", "clones", "containers on a host", "containers on two hosts", "no id or card"],
)
def test_namesakes_differ(name_on, one, other):
    assert name_on(one) == name_on(one) != name_on(other)


def test_wsl2_goes_by_its_boot_and_not_its_card(name_on):
    kernel = "5.15.167.4-microsoft-standard-WSL2"
    name = name_on(LINUX, kernel)
    assert name_on(LINUX | card(CARD, "00:00:5e:00:53:02"), kernel) == name
    assert name_on(LINUX | {BOOT: "a clone"}, kernel) != name


def test_two_users_differ(name_on, monkeypatch):
    first, uid = name_on(LINUX), os.getuid()
    monkeypatch.setattr(os, "getuid", lambda: uid + 1)
    assert name_on(LINUX) != first


def test_a_reboot_a_bridge_and_a_random_address_change_nothing(name_on):
    later = {BOOT: "second", "sys/class/net/docker0/address": "02:00:00:00:00:01", **started(9)}
    later |= card("sys/class/net/wlan0", "02:00:00:00:00:02", assigned="3")
    assert name_on(LINUX | later) == name_on(LINUX)


def test_the_machine_id_is_not_shown(name_on):
    assert re.fullmatch(rf"{re.escape(HOST)}-(?!a{{8}})[0-9a-f]{{8}}", name_on(LINUX))


def test_a_folder_that_is_made_again_has_the_same_name(tmp_path):
    first = name_in(home := tmp_path / "state")
    shutil.rmtree(home)
    assert name_in(home) == first


@pytest.mark.parametrize("opened_before_the_damage", [True, False])
def test_a_ledger_named_after_its_host_keeps_that_through_damage(
    tmp_path, opened_before_the_damage
):
    with Ledger(Settings(home=tmp_path)) as ledger:
        ledger.store("about", str).put({"machine": HOST})
    (tmp_path / "machine").unlink()
    if opened_before_the_damage:
        assert name_in(tmp_path) == HOST
    (tmp_path / "ledger.db").write_bytes(b"not a database" * 500)
    assert name_in(tmp_path) == HOST


def test_a_name_that_has_sent_outlasts_its_folder_and_its_host_name(tmp_path, monkeypatch):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend), FLEETGLASS_MACHINE="")
        machine.run("export")
    shutil.rmtree(machine.home)
    monkeypatch.setattr(socket, "gethostname", lambda: "dhcp-17.example.com")
    assert {s.labels["instance"] for s in backend.received("metrics")} == {name_in(machine.home)}


def test_a_rebuilt_ledger_keeps_the_name_when_the_host_has_another(tmp_path, monkeypatch):
    first = name_in(tmp_path)
    monkeypatch.setattr(socket, "gethostname", lambda: "dhcp-17.example.com")
    (tmp_path / "ledger.db").unlink()
    assert name_in(tmp_path) == first
