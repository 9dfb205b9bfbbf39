"""What one more line costs in a session with many subagents."""

import builtins
import io

import psutil
import pytest

from fleetglass.features.coding.records.activity import Turn
from fleetglass.features.coding.sources.transcripts.reading import MAX_FILES_TOGETHER
from tests.fleets import Observer
from tests.transcripts import Transcript, totals

MANY = MAX_FILES_TOGETHER + 2


def with_subagents(folder, count):
    lead = Transcript(folder).prompt()
    subagents = [
        lead.subagent(f"a{n}").spawned_by(f"call{n}").prompt().reply(dollars=3)
        for n in range(count)
    ]
    return lead, subagents


def cost_of_lines(folder, count, monkeypatch, writer):
    """The files opened and the bytes written for ten lines that are read one by one."""
    lead, subagents = with_subagents(folder, count)
    growing = lead if writer == "lead" else subagents[0]
    opened, written, real_open = [], 0, open

    def counted(path, *rest, **options):
        opened.append(path)
        return real_open(path, *rest, **options)

    with Observer(folder / "state", claude_config_dir=folder) as seen:
        # Otherwise the log's checkpoint could copy the whole import among these lines.
        seen.read().ledger.db.compact()
        for n in range(10):
            growing.use(f"t{n}", output=200_000)
            before = psutil.Process().io_counters().write_chars
            with monkeypatch.context() as patch:
                patch.setattr(builtins, "open", counted)
                patch.setattr(io, "open", counted)
                seen.reader.notice([growing.path])
                while seen.reader.step(seen.now):
                    pass
            written += psutil.Process().io_counters().write_chars - before
        assert totals(seen)["cost_usd"] == 3 * (count + 10)
    return len(opened), written


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux counts the bytes that a process writes")
@pytest.mark.parametrize("writer", ["lead", "subagent"])
def test_a_line_costs_the_same_however_many_subagents_there_are(tmp_path, monkeypatch, writer):
    few_opened, few_written = cost_of_lines(tmp_path / "few", MANY, monkeypatch, writer)
    opened, written = cost_of_lines(tmp_path / "many", 600, monkeypatch, writer)
    assert 10 <= opened == few_opened <= 30
    # Larger tables spread the same rows over a few more pages.
    assert written < 1.5 * few_written


def test_a_session_is_counted_once_as_its_files_come_go_and_are_rewritten(seen, tmp_path):
    lead, [first, second] = with_subagents(tmp_path, 2)
    lead.reply(dollars=3).exit(9)
    assert totals(seen.read())["cost_usd"] == 9
    more = [lead.subagent(f"b{n}").prompt().reply(dollars=3) for n in range(MANY)]
    first.reply(dollars=3)
    assert totals(seen.restart().read())["requests"] == 4 + MANY

    second.path.write_bytes(b"")
    second.prompt().reply(dollars=3).reply(dollars=3)
    more[0].raw(b"junk\n")
    assert totals(seen.restart().read())["requests"] == 6 + MANY
    assert list(seen.flaws("claude-code")) == ["agent-b0.jsonl"]

    for subagent in more:
        subagent.path.unlink()
    first.reply(dollars=3)
    assert totals(seen.read())["requests"] == 7 + MANY
    assert not seen.flaws("claude-code")
    assert not any("agent-b" in name for name in seen.ledger.positions("claude-code"))


def test_a_late_subagent_of_a_subagent_joins_its_parents_trace(seen, tmp_path):
    lead, _ = with_subagents(tmp_path, MANY)
    lead.reply().prompt("A later turn").reply()
    seen.read()
    child = lead.subagent("child").spawned_by("inner", parentAgentId="a0", spawnDepth=2)
    child.prompt().reply(dollars=3)
    traces = {turn.actor: turn.trace_id for turn in seen.restart().read().records(Turn)}
    assert traces["child"] == traces["a0"] != traces[""]
