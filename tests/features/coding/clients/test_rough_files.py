"""Damaged, huge and numerous files."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from fleetglass.core.files.foreign_json import MAX_VALUES
from fleetglass.core.files.json_lines import MAX_TRANSCRIPT_LINE_BYTES
from fleetglass.core.records.clock import DAY, wall_clock
from fleetglass.features.coding.records.activity import ToolCall
from fleetglass.features.coding.sources.transcripts.source import BATCH_BYTES
from tests.fleets import Observer
from tests.machine import Machine
from tests.programs import FLEETGLASS, eventually
from tests.transcripts import START, Transcript, append, spans, totals

# As docs/limits.md says, for each process.
MEMORY_BOUND_MIB = 400


def test_a_torn_last_line_waits(seen, lead):
    data = lead.reply(dollars=3).reply(dollars=6).path.read_bytes()
    lead.path.write_bytes(data[:-20])
    assert (totals(seen.read())["cost_usd"], seen.flaws("claude-code")) == (3, {})
    lead.raw(data[-20:])
    assert (totals(seen.read())["cost_usd"], seen.flaws("claude-code")) == (9, {})


def test_links_that_lead_back_up_are_followed_once(seen, lead):
    lead.reply(dollars=3)
    for name in "ab":
        (lead.path.parent / name).symlink_to(lead.path.parent)
    assert (totals(seen.read())["cost_usd"], seen.flaws("claude-code")) == (3, {})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.replace(b"\n", b"\n" + bytes(500)),
        lambda data: data.replace(b"Go on", rb"\\\ud83d and \udc00"),
        lambda data: data.replace(b"Go on", b"caf\xe9"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"200000", b"200000.0").replace(b": 1000}", b': "1000"}'),
    ],
    ids=["BOM", "CRLF", "NULs", "lone surrogates", "not UTF-8", "no last line end", "counts"],
)
def test_harmless_damage_changes_nothing(seen, lead, damage):
    lead.prompt().use("a", command="echo 🙂 \\ud83d").result("a").reply(dollars=3)
    lead.path.write_bytes(damage(lead.path.read_bytes()))
    assert (totals(seen.read())["cost_usd"], seen.flaws("claude-code")) == (3.015, {})
    assert [call.detail for call in seen.records(ToolCall)] == ["echo 🙂 \\ud83d"]


@pytest.mark.parametrize(
    "junk",
    [
        b"not json",
        b"[1]",
        b'{"type": "assist',
        b'{"x":' + b"[" * 100_000,
        b'{"timestamp": "0001-01-01T00:00:00"}',
        b'{"type": "assistant", "message": {"usage": {"input_tokens": -5}}}',
    ],
    ids=["text", "list", "cut", "deep", "no zone", "negative"],
)
def test_a_junk_line_is_reported_and_costs_no_other(seen, lead, junk):
    lead.reply(dollars=3).raw(junk + b"\n").reply(dollars=6)
    assert totals(seen.read())["cost_usd"] == 9
    assert "was skipped" in seen.flaws("claude-code")["lead.jsonl"]


@pytest.mark.parametrize("stamp", [None, "0001-01-01T00:00:00Z"])
def test_a_request_without_a_usable_time_takes_its_files(seen, lead, stamp):
    lead.reply(dollars=3, fields={"timestamp": stamp})
    assert seen.read().amounts("cost_usd_amount")[0][1:] == (("shop", "claude-sonnet-4-5"), 3)
    assert totals(seen)["cost_usd"] == 3


def test_a_rewritten_file_adds_only_what_is_new(seen, lead):
    lead.reply("a", dollars=3).reply("b", dollars=3)
    seen.read()
    lead.path.write_text(lead.path.read_text().partition("\n")[2])
    lead.reply("c", dollars=6)
    assert totals(seen.read())["cost_usd"] == 12


def test_what_cannot_be_opened_is_reported_and_spares_the_rest(seen, lead):
    lead.reply(dollars=3).subagent("z").reply(dollars=6)
    loop = lead.subagent("a").path
    loop.symlink_to(loop)
    assert totals(seen.read())["cost_usd"] == 9
    assert list(seen.flaws("claude-code")) == [loop.name]
    loop.unlink()
    assert seen.read().flaws("claude-code") == {}


@pytest.mark.parametrize(
    ("name", "source"), [("projects/p/dense.jsonl", "claude-code"), ("tmp/p/a.json", "gemini-cli")]
)
def test_json_that_is_too_dense_is_refused_by_name(seen, lead, tmp_path, name, source):
    lead.reply(dollars=3)
    append(tmp_path / name, b"[%b0]\n" % (b"[]," * MAX_VALUES), START)
    assert totals(seen.read())["cost_usd"] == 3
    assert "3,000,000 commas" in seen.flaws(source)[name.rpartition("/")[2]]


def test_huge_lines_in_a_huge_file_stay_within_the_memory_bound(tmp_path, lead):
    lead.prompt("🙂\ud83d" + "x" * (MAX_TRANSCRIPT_LINE_BYTES - 1000))
    for lists in (MAX_VALUES // 2 - 100, MAX_TRANSCRIPT_LINE_BYTES // 4):
        arguments = b'{"type":"user","message":{"content":[{"input":[%b0]}]}}\n'
        lead.raw(arguments % (b"[]," * lists))
    lead.prompt().use("a").result("a", "x" * MAX_TRANSCRIPT_LINE_BYTES)
    for _ in range(300):
        lead.reply(dollars=3, fields={"padding": "x" * 1_500_000})
    # A small parent, because a child starts out with its parent's peak.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    command = [sys.executable, "-c", measure, *FLEETGLASS, "cost", "--json"]
    machine = Machine(tmp_path, CLAUDE_CONFIG_DIR=tmp_path)
    result = subprocess.run(command, env=machine.environment, capture_output=True, text=True)
    lead.path.unlink()
    assert json.loads(result.stdout)["totals"]["cost_usd"] == 900.015
    assert "longer than 32 MiB" in result.stderr
    peak = int(result.stderr.split()[-1]) >> (20 if sys.platform == "darwin" else 10)
    assert peak < MEMORY_BOUND_MIB


@pytest.fixture(scope="module")
def backlog(tmp_path_factory):
    """Enough to be read by several processes, which outlast the first batch."""
    if psutil.cpu_count() == 1:
        pytest.skip("needs two processors")
    folder = tmp_path_factory.mktemp("backlog")
    for n in range(40):
        lead = Transcript(folder, f"s{n}", f"p{n % 3}", wall_clock() - DAY).prompt()
        for step in range(50):
            lead.use(f"{n} {step}").result(f"{n} {step}", "x" * (BATCH_BYTES // 3000))
        lead.reply(dollars=3).exit(4)
    return folder


def contents(home, backlog):
    with Observer(home, claude_config_dir=backlog, machine="laptop") as seen:
        return totals(seen), {span.span_id: span for span in spans(seen)}


@pytest.mark.parametrize("command", ["cost", "serve"])
def test_several_processes_find_what_one_does(tmp_path, backlog, command, monkeypatch):
    machine = Machine(tmp_path, CLAUDE_CONFIG_DIR=backlog)
    if command == "cost":
        assert json.loads(machine.run("cost", "--json").stdout)["totals"]["cost_usd"] == 160
        machine.run("export")
    else:
        with machine.serving():
            eventually(lambda: machine.metric("cost_usd_total") == pytest.approx(160))
    monkeypatch.setattr(
        "fleetglass.features.coding.sources.transcripts.source.PARALLEL_BYTES", 2**40
    )
    with Observer(tmp_path / "serial", claude_config_dir=backlog, machine="laptop") as seen:
        assert totals(seen.read(wall_clock()))["cost_usd"] == 160
    assert contents(machine.home, backlog) == contents(tmp_path / "serial", backlog)


@pytest.mark.parametrize("command", ["cost", "serve"])
def test_a_kill_leaves_no_process_behind_and_loses_nothing(tmp_path, backlog, command):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    machine = Machine(tmp_path, CLAUDE_CONFIG_DIR=backlog)
    with machine.started(command) as process:
        children = psutil.Process(process.pid).children
        workers = eventually(lambda: len(found := children()) > 1 and found)
    eventually(lambda: not any(map(lives, workers)))
    assert json.loads(machine.run("cost", "--json").stdout)["totals"]["cost_usd"] == 160
