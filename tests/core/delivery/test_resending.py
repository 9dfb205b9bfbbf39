"""A rebuilt or restored ledger adds nothing that real Prometheus has, and all that it lacks."""

import json
import shutil
import time

import cramjam
import pytest
from msgspec import msgpack
from msgspec.structs import replace

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.settings import Settings
from tests import backends, receivers
from tests.fleets import row
from tests.hook_events import Spool
from tests.machine import DAY, HOUR, Machine, numbers, runs_in, stamp, writing_to
from tests.programs import eventually
from tests.receivers import Answer
from tests.transcripts import Transcript


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with backends.prometheus(tmp_path_factory.mktemp("backend")) as server:
        yield server


@pytest.fixture
def machine(tmp_path, server):
    """Its label tells its series from those of the other tests, under any machine name."""
    own = {"CLAUDE_CONFIG_DIR": tmp_path, "FLEETGLASS_LABELS": f"case={tmp_path.name}"}
    machine = Machine(tmp_path, writing_to(server), own)

    def sent(name, matchers=""):
        series = f'fleetglass_{name}_amount{{case="{tmp_path.name}",{matchers}}}'
        [found] = server.query(f"sum(sum_over_time({series}[99d])) or vector(0)", time.time() + DAY)
        return round(float(found["value"][1]), 6)

    machine.sent = sent
    return machine


def delete_folder(machine):
    shutil.rmtree(machine.home)


def delete_ledger(machine):
    (machine.home / "ledger.db").unlink()


def damage_ledger(machine):
    (machine.home / "ledger.db").write_bytes(b"not a database" * 500)


def back_up(machine):
    shutil.copytree(machine.home, machine.folder / "backup")


def restore_folder(machine):
    delete_folder(machine)
    shutil.copytree(machine.folder / "backup", machine.home)


def restore_ledger(machine):
    shutil.copy(machine.folder / "backup" / "ledger.db", machine.home)


def session(machine, name="s", ago=HOUR):
    return Transcript(machine.folder, name, at=int(time.time() - ago) * 1000)


def price(machine, dollars):
    prices = {"own": {"input": 0, "output": dollars}}
    machine.home.mkdir(exist_ok=True)
    (machine.home / "config.yaml").write_text(json.dumps({"prices": prices}))


LOSSES = [delete_folder, delete_ledger, damage_ledger, restore_folder, restore_ledger]


@pytest.mark.parametrize("lose", [delete_ledger, restore_folder])
def test_tool_seconds_that_hooks_timed_are_not_doubled(machine, lose):
    machine.run("export", "--history")
    back_up(machine)
    lead, spool = session(machine), Spool(machine.home)
    spool.clock = lead.at
    spool.tool("PreToolUse", "t1")
    spool.clock += 6000
    spool.tool("PostToolUse", "t1", duration_ms=7000)
    machine.run("export")
    # The transcript's ten seconds include a wait that only the hooks left out.
    lead.prompt().use("t1")
    lead.at += 9000
    lead.result("t1").reply().prompt().reply()
    machine.run("export")
    assert machine.sent("tool_seconds") == 7
    lose(machine)
    assert ": 0 sent" in machine.run("export", "--history").stdout
    assert (machine.sent("tool_seconds"), machine.sent("tool_calls")) == (7, 1)


@pytest.mark.parametrize(
    ("lose", "zone"), [(delete_folder, "America/St_Johns"), (restore_folder, "Asia/Kolkata")]
)
def test_runs_are_not_doubled_in_another_time_zone(machine, lose, zone):
    machine.run("export", "--history")
    back_up(machine)
    machine.fleet.insert(*(row("sync", stamp(time.time() - n * HOUR)) for n in range(5, 29)))
    machine.run("export")
    lose(machine)
    machine.variables["TZ"] = zone
    machine.run("export", "--history")
    assert machine.sent("runs") == 24


@pytest.mark.parametrize("restore", [restore_ledger, restore_folder])
def test_a_restore_after_two_price_edits_leaves_25_dollars(machine, restore):
    lead = session(machine).prompt()
    for _ in range(20):
        lead.reply(model="own", output=50_000)
    lead.prompt()
    price(machine, 10)
    machine.run("export", "--history")
    back_up(machine)
    for dollars in (15, 25):
        price(machine, dollars)
        machine.run("export")
    restore(machine)
    machine.run("export")
    assert machine.sent("cost_usd") == 25
    # The folder's backup holds the first price, so its owner makes the last edit again.
    price(machine, 25)
    machine.run("export", "--history")
    assert machine.sent("cost_usd") == 25
    price(machine, 30)
    machine.run("export")
    assert machine.sent("cost_usd") == 30


@pytest.mark.parametrize("lose", LOSSES)
def test_what_is_new_goes_without_history_being_asked_again(machine, lose):
    machine.ran("first", ago=DAY, count=3)
    machine.run("export", "--history")
    back_up(machine)
    machine.fleet.insert(twin := row("second", stamp(time.time() - HOUR)))
    machine.run("export")
    lose(machine)
    machine.fleet.insert(twin)
    machine.ran("backdated", ago=2 * DAY, count=2)
    machine.run("export")
    sent = [machine.sent("runs", f'agent="{name}"') for name in ("first", "second", "backdated")]
    assert sent == [3, 2, 2]


def test_a_second_loss_and_a_folder_that_is_named_later_double_nothing(machine):
    session(machine).prompt().reply(dollars=3).prompt()
    machine.run("export", "--history")
    for _ in range(2):
        delete_folder(machine)
        machine.variables["CLAUDE_CONFIG_DIR"] = machine.folder / "nothing"
        machine.run("export", "--history")
    transcript = machine.folder / "projects" / "-work" / "s.jsonl"
    transcript.write_text(transcript.read_text().replace("/work/shop", "/work/renamed"))
    machine.variables["CLAUDE_CONFIG_DIR"] = machine.folder
    machine.run("export", "--history")
    assert machine.sent("cost_usd") == 3


def test_history_that_was_never_sent_goes_when_the_rebuilt_ledger_is_asked(machine):
    machine.ran("old", ago=DAY, count=3)
    machine.run("export")
    machine.ran("new", ago=HOUR)
    machine.run("export")
    delete_folder(machine)
    machine.run("export")
    assert machine.sent("runs") == 1
    machine.variables["TZ"] = "Asia/Kolkata"
    machine.run("export", "--history")
    assert machine.sent("runs") == 4


def test_export_and_doctor_say_why_and_a_new_name_sends_it_all(machine):
    machine.ran(ago=HOUR, count=5)
    machine.run("export", "--history")
    assert "rebuilt or restored" not in machine.run("doctor").stdout
    delete_folder(machine)
    assert "more than this ledger knows of" in machine.run("doctor").stdout
    result = machine.run("export", "--history")
    assert "0 sent, 10 not sent again" in result.stdout
    for said in (result.stderr, machine.run("doctor").stdout):
        assert "rebuilt or restored" in said
        assert "new `machine` name" in said
    machine.variables["FLEETGLASS_MACHINE"] = "second"
    for _ in range(2):
        machine.run("export", "--history")
        assert machine.sent("runs", 'instance="second"') == 5
    assert "rebuilt or restored" not in machine.run("doctor").stdout


def test_a_name_that_was_lost_with_the_settings_is_no_new_name(machine):
    machine.ran(ago=HOUR, count=5)
    machine.run("export", "--history")
    delete_folder(machine)
    for name in ("", "laptop"):
        machine.variables["FLEETGLASS_MACHINE"] = name
        machine.run("export", "--history")
        assert machine.sent("runs") == 5


def test_fresh_runners_with_one_name_each_send_their_history(machine, tmp_path):
    for runner in (1, 2):
        machine.variables["HOME"] = tmp_path / f"runner{runner}"
        machine.fleet.db.unlink()
        machine.ran(ago=runner * HOUR, count=3)
        machine.run("export", "--history")
        delete_folder(machine)
    assert machine.sent("runs") == 6


@pytest.mark.parametrize("mishap", ["deleted", "damaged", "no folder for it"])
def test_the_log_of_what_was_sent_is_made_again_from_the_ledger(machine, scratch_home, mishap):
    cache = scratch_home / ".cache"
    if mishap == "no folder for it":
        cache.touch()
    machine.ran(ago=HOUR, count=5)
    machine.run("export", "--history")
    if mishap == "deleted":
        shutil.rmtree(cache)
    elif mishap == "damaged":
        [log] = cache.rglob("sent.db")
        log.write_bytes(b"not a database" * 500)
    machine.run("export")
    delete_ledger(machine)
    machine.variables["TZ"] = "Asia/Kolkata"
    machine.run("export", "--history")
    assert machine.sent("runs") == 5


@pytest.mark.parametrize("lose", [delete_folder, restore_ledger])
def test_a_ledger_from_before_amounts_had_keys_is_protected_too(machine, scratch_home, lose):
    machine.ran("first", ago=2 * DAY, count=3)
    machine.ran("second", ago=DAY, count=2)
    machine.run("export", "--history")
    make_keyless(machine)
    shutil.rmtree(scratch_home / ".cache")
    back_up(machine)
    machine.ran("third", ago=6 * HOUR)
    machine.run("export")
    lose(machine)
    machine.ran("fourth", ago=5 * HOUR)
    machine.variables["TZ"] = "America/St_Johns"
    machine.run("export", "--history")
    assert machine.sent("runs") == 7


def make_keyless(machine):
    with Ledger(Settings(home=machine.home)) as ledger:
        ledger.deliveries.put({k: replace(d, last_batch=0) for k, d in ledger.deliveries.items()})
        for seq, body in ledger.db.rows("SELECT seq, body FROM outbox WHERE stream = 'amounts'"):
            amounts = [each[:4] for each in msgpack.decode(cramjam.zstd.decompress(body))]
            packed = bytes(cramjam.zstd.compress(msgpack.encode(amounts)))
            ledger.db.change("UPDATE outbox SET body = ? WHERE seq = ?", packed, seq)


def test_the_bundled_stack_gets_nothing_twice_from_a_running_exporter(tmp_path, server):
    machine = Machine(tmp_path, FLEETGLASS_MACHINE="stack")
    with receivers.http() as others, backends.gateway(tmp_path, server, others, others) as gateway:
        machine.variables |= gateway.variables
        machine.ran("stacked", ago=HOUR, count=5)
        machine.run("export")
        damage_ledger(machine)
        machine.variables["TZ"] = "Asia/Kolkata"
        with machine.serving():
            machine.ran("stacked")
            eventually(lambda: len(others.spans) == 6 and runs_in(server)["stacked"] > 5)
        assert runs_in(server)["stacked"] == 6


def test_spans_and_log_entries_go_once_and_another_backend_gets_them_all(tmp_path):
    with receivers.http() as first, receivers.http() as second:
        machine = Machine(tmp_path, first.environment, FLEETGLASS_OTLP_CONTENT="logs")
        machine.failed_with("out of luck")
        machine.run("export", "--history")
        delete_folder(machine)
        for backend in (first, second):
            machine.variables |= backend.environment
            machine.run("export", "--history")
            lines = [entry for entry in backend.entries if entry["body"] == "out of luck"]
            assert (numbers(backend.spans), len(lines)) == ([1], 1)
            assert len(backend.samples("fleetglass_runs_amount")) == 1


def test_what_an_outage_kept_back_is_sent_by_the_rebuilt_ledger(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, writing_to(backend))
        machine.ran("before", ago=HOUR)
        machine.run("export", "--history")
        backend.answer = lambda _: Answer(503)
        machine.ran("during", ago=2 * HOUR)
        machine.run("export", status=1)
        delete_folder(machine)
        backend.answer = lambda _: None
        machine.run("export")
        agents = [sample.labels["agent"] for sample in backend.samples("fleetglass_runs_amount")]
        assert agents == ["before", "during"]
