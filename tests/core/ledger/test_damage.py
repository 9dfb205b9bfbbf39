"""A damaged ledger is set aside, never deleted, and rebuilt from the sources."""

import sqlite3
from contextlib import closing

import pytest

from tests import receivers
from tests.machine import HOUR, Machine, total


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.ran(ago=HOUR, count=300)
    machine.run("metrics")
    return machine


def kept(machine):
    return [path for path in machine.home.glob("ledger.db.damaged-*") if path.name[-1].isdigit()]


def test_one_that_cannot_be_opened_is_replaced_at_once(machine):
    rubbish = b"not a database" * 500
    (machine.home / "ledger.db").write_bytes(rubbish)
    result = machine.run("metrics")
    assert total(result.stdout, "runs_total") == 300
    [aside] = kept(machine)
    assert aside.read_bytes() == rubbish
    assert str(aside) in result.stderr


def test_damage_that_is_met_later_ends_the_command_and_the_next_rebuilds(machine):
    path = machine.home / "ledger.db"
    with closing(sqlite3.connect(path)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "is damaged" in machine.run("metrics", status=1).stderr
    assert len(kept(machine)) == 1
    assert total(machine.run("metrics").stdout, "runs_total") == 300


def test_a_page_of_the_outbox_that_cannot_be_unpacked_is_damage(machine):
    with closing(sqlite3.connect(machine.home / "ledger.db")) as db, db:
        db.execute("UPDATE outbox SET body = x'00010203'")
    with receivers.http() as receiver:
        machine.variables |= receiver.environment
        assert "is damaged" in machine.run("export", "--history", status=1).stderr
        machine.run("export", "--history")
    assert len(receiver.spans) == 300
