"""`cost` reads usage alone, and the next full reader adds the detail."""

import json
import shutil
import time
from array import array
from collections import Counter
from random import Random

import msgspec
import pytest

from fleetglass.core.files import json_lines
from fleetglass.core.ledger.identities import FEW_KEYS
from fleetglass.core.pipeline.drop import drop
from fleetglass.core.pipeline.registry import source_class
from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import DAY, HOUR, MINUTE
from fleetglass.core.settings import Price
from fleetglass.core.signals import translate
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.ledger.usage import Spending
from fleetglass.features.coding.records import call_bundles
from fleetglass.features.coding.records.activity import Activity, ModelCall, ToolCall, Turn
from fleetglass.features.coding.records.sessions import Launch, hashed_path, unnamed
from fleetglass.features.coding.records.usage import Rates, Usage
from fleetglass.features.coding.sources.transcripts import source
from fleetglass.features.tasks.ledger import Covered
from fleetglass.features.tasks.records import Budget
from tests import captures, receivers
from tests.features.coding.clients.test_captures import unpack
from tests.fleets import NOW, Observer
from tests.hook_events import Spool
from tests.machine import Machine
from tests.readings import read_all, read_usage
from tests.releases import release
from tests.rollouts import Rollout
from tests.transcripts import SAMPLES, SONNET, START, Transcript, append, by, iso, spans, totals

# After the last line of every sample.
LATER = 1_830_000_000_000
SAMPLE_FOLDERS = sorted(
    {path.parent for name in ("projects", "sessions") for path in SAMPLES.parent.rglob(name)}
    - {path for capture in captures.folders() for path in capture.rglob("*")}
)


def observer(state, folder):
    folders = dict.fromkeys(("claude_config_dir", "codex_home", "gemini_dir"), folder)
    return Observer(state, content=Level.FULL, machine="laptop", **folders)


@pytest.fixture
def seen(tmp_path):
    with observer(tmp_path / "state", tmp_path) as opened:
        yield opened


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Small files then go the ways of large ones: in bundles, and in many pieces to skim."""
    monkeypatch.setattr(call_bundles, "MIN_RECORDS", 1)
    monkeypatch.setattr(json_lines, "READ_BYTES", 3000)


def latest(seen, kind):
    return {record.key: record for record in seen.records(kind)}


def check_same_either_way(first, alone, now):
    """Usage alone gives the same totals, and the detail then gives what one reading does."""
    read_all(alone, now)
    read_usage(first, now)
    assert first.ledger.part(Spending).rows() == alone.ledger.part(Spending).rows()
    detailed = {each.client for kind in (Turn, ToolCall) for each in first.records(kind)}
    assert not any(source_class(client).detail_can_wait for client in detailed)
    read_all(first)
    assert latest(first, Activity) == latest(alone, Activity)
    for translated in (translate.spans, translate.entries):
        sent = [Counter(map(repr, translated(s.changes(), Level.FULL))) for s in (first, alone)]
        assert sent[0] == sent[1]
    assert sorted(first.amounts("cost_usd_amount")) == sorted(alone.amounts("cost_usd_amount"))


@pytest.mark.parametrize("folder", captures.folders(), ids=lambda f: f"{f.parent.name}/{f.name}")
def test_each_capture(tmp_path, scratch_home, folder):
    now, chosen = unpack(folder, scratch_home) + DAY, {"content": Level.FULL, "machine": "laptop"}
    with Observer(tmp_path / "a", **chosen) as first, Observer(tmp_path / "b", **chosen) as alone:
        check_same_either_way(first, alone, now)
        assert latest(alone, ModelCall)


@pytest.mark.parametrize("folder", SAMPLE_FOLDERS, ids=lambda f: str(f.relative_to(SAMPLES.parent)))
def test_each_sample(tmp_path, folder):
    with observer(tmp_path / "a", folder) as first, observer(tmp_path / "b", folder) as alone:
        check_same_either_way(first, alone, max(LATER, round(time.time() * 1000) + DAY))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_readers_growth_and_kills_equals_one_import(tmp_path, monkeypatch, seed):
    random, folder = Random(seed), tmp_path / "growing"
    monkeypatch.setattr(source, "BATCH_RECORDS", 3)
    monkeypatch.setattr(call_bundles, "MIN_RECORDS", random.choice([1, 2, 1000]))
    monkeypatch.setattr(json_lines, "READ_BYTES", random.randint(500, 8000))
    unwritten = {
        folder / path.relative_to(sample): path.read_bytes()
        for sample in (SAMPLES / "interactive", SAMPLES / "headless", SAMPLES / "codex")
        for path in sorted(sample.rglob("*.json*"))
    }
    with observer(tmp_path / "state", folder) as seen:
        while unwritten:
            for path in random.sample(sorted(unwritten), min(len(unwritten), 8)):
                data = unwritten.pop(path)
                size = random.choice([len(data), random.randint(1, len(data))])
                append(path, data[:size], LATER)
                if size < len(data):
                    unwritten[path] = data[size:]
            read = random.choice([read_usage, read_usage, read_all])
            read(seen.restart(), LATER, steps=random.choice([None, random.randrange(25)]))
        with observer(tmp_path / "fresh", folder) as fresh:
            read_all(fresh, LATER + DAY)
            assert totals(read_usage(seen.restart(), LATER + DAY)) == totals(fresh)
            read_all(seen.restart())
            for group in ("model", "project"):
                assert by(seen, group) == by(fresh, group)
            assert latest(seen, ToolCall).keys() == latest(fresh, ToolCall).keys()
            sent = translate.spans(seen.changes(), Level.FULL)
            assert len({span.span_id for span in sent}) == len(sent) == len(spans(fresh))


def test_usage_goes_on_from_the_last_full_reading_and_that_from_itself(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().use("first").result("first").reply(dollars=3)
    read_all(seen)
    # Only a reader that began again would find this.
    lead.path.write_bytes(b"x" + lead.path.read_bytes()[1:])
    lead.prompt().use("second").result("second").reply(dollars=3)
    assert totals(read_usage(seen))["requests"] == 4
    assert len(seen.records(ToolCall)) == len(seen.records(Turn)) == 1
    assert len(read_all(seen).records(ToolCall)) == len(seen.records(Turn)) == 2
    assert not seen.flaws("claude-code")
    assert not seen.ledger.usage_positions("claude-code")


def test_jobs_remainders_and_budgets_need_no_detail(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(dollars=1.5)
    drop(seen.settings, Launch(1, lead.at, "lead", b"t" * 16, b"s" * 8, "nightly"))
    lead.prompt().use("call", output=0).result("call").reply(dollars=3).exit(5)
    for read in (read_usage, read_all):
        assert by(read(seen), "job") == {"": 1.5, "nightly": 3.5}
        assert by(seen, "project", "remainder_usd") == {"shop": 0.5}
        budget = Budget("other", "work", 0, "total", False, hashed_path("/work"))
        assert seen.ledger.part(Covered).total(budget, 0) == 5 * 10**9
    assert [call.job for call in seen.records(ToolCall)] == ["nightly"]


def test_a_copy_stays_one_and_what_was_done_here_does_not_become_one(seen, tmp_path):
    def work(lead, name):
        return lead.prompt().use(name).result(name)

    Transcript(tmp_path, "early").prompt().reply(dollars=3)
    read_all(seen, NOW)
    copy = work(Transcript(tmp_path, "copy"), "elsewhere")
    copy.at = NOW + HOUR
    work(copy, "resumed here")
    work(Transcript(tmp_path, "own", at=NOW + HOUR), "begun here")
    read_usage(seen, NOW + DAY)
    work(Transcript(tmp_path, "second copy", at=NOW + HOUR), "elsewhere too")
    read_all(seen, NOW + 2 * DAY)
    copied = {call.call_id for call in seen.records(ToolCall) if call.copied}
    assert copied == {"elsewhere", "elsewhere too"}
    turns = sorted((turn.at, turn.session) for turn in seen.records(Turn) if turn.copied)
    assert turns == [(START, "copy"), (NOW + HOUR, "second copy")]


def test_detail_is_as_new_to_a_destination_as_its_usage(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(dollars=3)
    read_all(seen, NOW)
    known = len(seen.changes())
    # It was written late, with old times.
    lead.prompt().use("call").result("call").reply(dollars=3)
    read_all(read_usage(seen, NOW + MINUTE), NOW + 2 * MINUTE)
    later = [change for change in seen.changes()[known:] if isinstance(change.new, Activity)]
    assert [change.moment for change in later] == [NOW] * 6


def test_a_hooks_tool_call_waits_for_the_transcripts_version(seen, tmp_path):
    spool = Spool(seen.settings.home)
    spool.tool("PreToolUse", "call", session="lead")
    spool.tool("PostToolUse", "call", session="lead")
    Transcript(tmp_path, at=NOW).prompt().use("call").result("call").reply()
    read_all(read_usage(read_usage(seen, NOW + MINUTE), NOW + DAY))
    [turn] = seen.records(Turn)
    [sent] = [c.new for c in seen.changes() if isinstance(c.new, ToolCall) and c.became_ready]
    assert sent.parent == turn.key


def test_a_request_belongs_to_the_first_session_that_has_it(seen, tmp_path, monkeypatch):
    monkeypatch.setattr(call_bundles, "MIN_RECORDS", 2)
    first = Transcript(tmp_path, "first").prompt().reply(dollars=3)
    first.copy("second").reply(dollars=1.5)
    assert by(read_usage(seen), "session") == {"first": 3, "second": 1.5}


def test_a_session_is_read_before_its_copy_though_it_went_on_afterwards(seen, tmp_path):
    lead = Transcript(tmp_path, "original").prompt()
    lead.subagent("early").prompt().reply(dollars=1.5)
    lead.at += HOUR
    lead.reply(dollars=3).copy("copy")
    lead.at += HOUR
    lead.reply(dollars=6)
    assert by(read_usage(seen), "session") == {"original": 10.5}


def test_each_request_is_rounded_on_its_own(tmp_path):
    lead = Transcript(tmp_path).prompt()
    for _ in range(10):
        lead.reply(model="local", input=1)
    # 0.4 billionths of a dollar for a token.
    prices = {"local": Price(input=0.0004, output=0)}
    with Observer(tmp_path / "state", claude_config_dir=tmp_path, prices=prices) as seen:
        assert (totals(read_usage(seen))["requests"], totals(seen)["cost_usd"]) == (10, 0)


def test_bundled_usage_is_repriced_and_moved_to_a_late_job(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(output=1000)
    began = lead.at
    lead.reply(output=2000).reply(output=4000)
    read_usage(seen).restart(prices={SONNET: Price(input=0, output=1000)})
    drop(seen.settings, Launch(1, began, "lead", b"t" * 16, b"s" * 8, "nightly"))
    assert by(read_usage(seen), "job") == {"": 1, "nightly": 6}


@pytest.mark.parametrize("many", [3, 2 * FEW_KEYS])
def test_pruned_usage_is_known_again_and_told_from_a_reused_id(seen, tmp_path, many):
    lead = Transcript(tmp_path, at=NOW - 200 * DAY).prompt()
    for number in range(many):
        lead.reply(f"id{number}", dollars=3, fields={"requestId": f"r{number}"})
    read_usage(seen).ledger.prune(NOW)
    lead.copy("copy").reply("id0", dollars=1.5, fields={"requestId": "another"})
    for read in (read_usage, read_all, read_usage):
        assert by(read(seen.restart()), "session") == {"lead": 3 * many, "copy": 1.5}
        seen.ledger.prune(NOW)


def test_a_stored_bundle_opens_as_its_calls():
    whole = ModelCall(0, 5, 5, "codex", "s", "shop", "", b"t" * 16, 0, 1, "", "m", Usage(3, 7))
    rows = [
        [5, 6, [1, 3, 0, 0, 0, 0], "a", 11, 0, 0, 2, None],
        [7, 8, [2, 4], "b", 0, 12, 9, 0, 40],
    ]
    keys, rates = array("q", [21, 22]).tobytes(), Rates(10, 100, 0, 0, 0, 0)
    bundle = call_bundles.CallBundle(0, 5, 8, keys, b"", whole, msgspec.msgpack.encode(rows), rates)
    first = {"key": 21, "at": 5, "ended": 6, "response_id": "a", "request": 11, "reasoning": 2}
    second = {"key": 22, "at": 7, "ended": 8, "response_id": "b", "line": 12, "context": 9}
    assert bundle.unpacked() == [
        msgspec.structs.replace(whole, **first, usage=Usage(1, 3), cost=310),
        msgspec.structs.replace(whole, **second, usage=Usage(2, 4), cost=420, stated=40),
    ]


def test_tool_results_are_not_decoded_for_usage(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(dollars=3, fields={"requestId": "first"})
    lead.raw(b'{"type":"user","message":{"role":"user","content":[{"tool_use_id":damaged]}}\n')
    lead.reply(dollars=3, fields={"requestId": "second"})
    rollout = Rollout(tmp_path).turn(0).request(2000, 100)
    damaged = b'{"type":"response_item","payload":{"type":"function_call_output",damaged}}\n'
    append(rollout.path, damaged, START)
    rollout.request(4000, 100)
    assert totals(read_usage(seen))["requests"] == 4
    assert seen.flaws("claude-code") == seen.flaws("codex") == {}
    assert totals(read_all(seen))["requests"] == 4
    assert seen.flaws("claude-code")
    assert seen.flaws("codex")


def test_copies_of_requests_and_attachments_are_not_decoded_even_before_an_exit(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(dollars=3, fields={"requestId": "first"})
    lead.raw(b'{"type":"api-request-blob","message":{damaged}}\n')
    lead.raw(b'{"isSidechain":false,"attachment":{"type":"skill_listing",damaged}}\n')
    sent = {"type": "model_call", "sent": {"model": SONNET}}
    came = {"type": "model_call", "came": {"requestId": "r", "usage": {"output_tokens": 100_000}}}
    for compaction in sent, came:
        line = {"type": "attachment", "timestamp": iso(lead.at), "attachment": compaction}
        lead.raw(msgspec.json.encode(line) + b"\n")
    lead.reply(dollars=3, fields={"requestId": "second"}).exit(8)
    assert (totals(read_usage(seen))["itemised_usd"], totals(seen)["cost_usd"]) == (7.5, 8)
    assert not seen.flaws("claude-code")
    assert read_all(seen).flaws("claude-code")


def test_an_exit_is_dated_by_the_last_line_with_a_time(seen, tmp_path):
    lead = Transcript(tmp_path, at=START - DAY).prompt()
    lead.reply(dollars=3, fields={"requestId": "first"})
    for at, line in (
        (START, b'"message":{"role":"user","content":[{"tool_use_id":"call"}]},"type":"user"'),
        (None, b'"type":"api-request-blob","message":{"role":"assistant"}'),
    ):
        lead.raw(b'{%s,"timestamp":%s}\n' % (line, msgspec.json.encode(at and iso(at))))
    lead.exit(5)
    days = iso(START - DAY)[:10], iso(START)[:10]
    assert by(read_usage(seen), "day") == dict(zip(days, (3, 2), strict=True))


def test_a_prompt_with_no_answer_gives_telemetry_its_session(seen, tmp_path):
    lead = Transcript(tmp_path)
    for prompt in "first", "unanswered", "last":
        lead.line("user", message={"role": "user", "content": "Go on"}, promptId=prompt)
        if prompt != "unanswered":
            lead.reply(dollars=3, fields={"requestId": prompt})
    notes = read_usage(seen).ledger.part(Sessions).notes([unnamed("unanswered")])
    assert [note.means for own in notes.values() for note in own] == ["lead"]


def test_both_readings_pass_over_the_same_damaged_lines_of_a_rollout(seen, tmp_path):
    rollout = Rollout(tmp_path).turn(0).request(1000, 100).request(2000, 100)
    rollout.line(3000, "turn_context", model="gpt-5.4-mini", cwd=None).request(4000, 100)
    assert totals(read_usage(seen))["requests"] == totals(read_all(seen))["requests"] == 3


def test_a_flaw_goes_with_its_file(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().raw(b"junk\n").reply(dollars=3)
    assert list(read_usage(seen).flaws("claude-code")) == ["lead.jsonl"]
    lead.path.unlink()
    assert not read_all(seen).flaws("claude-code")


def recent_session(folder):
    lead = Transcript(folder, at=round(time.time() * 1000) - HOUR).prompt()
    return lead.use("call", output=100_000).result("call").reply(dollars=1.5).exit(4)


def test_usage_outlives_its_transcript_and_reaches_the_backend(tmp_path):
    with receivers.http() as backend:
        machine = Machine(tmp_path, backend.environment, CLAUDE_CONFIG_DIR=tmp_path / "claude")
        recent_session(tmp_path / "claude")
        machine.run("cost")
        shutil.rmtree(tmp_path / "claude")
        machine.run("export", "--history")
        machine.run("export", "--history")
        assert backend.total("fleetglass_cost_usd_amount") == 4
        assert len([span for span in backend.spans if span["name"].startswith("chat")]) == 2
        assert json.loads(machine.run("cost", "--json").stdout)["totals"]["cost_usd"] == 4


def test_a_released_state_folder_is_read_again_and_counted_once(tmp_path):
    machine = Machine(tmp_path, CLAUDE_CONFIG_DIR=tmp_path / "claude")
    lead = recent_session(tmp_path / "claude")
    Machine(tmp_path / "old", machine.variables, release("0.3.0", tmp_path)).run("cost")
    lead.prompt().reply(dollars=3)
    report = json.loads(machine.run("cost", "--json").stdout)
    assert (report["totals"]["cost_usd"], report["warnings"]) == (7, [])
    assert machine.stored("tool_calls_total") == 1
    assert not machine.run("cost").stderr


@pytest.mark.parametrize("command", ["cost", "sessions"])
def test_a_rollouts_repeated_row_is_known_from_a_released_position(tmp_path, command):
    machine = Machine(tmp_path, CODEX_HOME=tmp_path / "codex")
    rollout = Rollout(tmp_path / "codex").request(1000, 100).request(2000, 200).request(3000, 300)
    Machine(tmp_path / "old", machine.variables, release("0.4.0", tmp_path)).run(command)
    rollout.count(4000, last=(200, 0, 0), total=(300, 0, 0)).request(5000, 400)
    assert json.loads(machine.run("cost", "--json").stdout)["totals"]["input_tokens"] == 1000
    machine.run("export")
    assert json.loads(machine.run("cost", "--json").stdout)["totals"]["requests"] == 4
