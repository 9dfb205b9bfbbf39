"""What real versions of Codex wrote, against what their mock served."""

import json
import random
import shutil
from collections import Counter
from itertools import accumulate

import pytest

from fleetglass.features.coding.records.activity import ModelCall, ToolCall, Turn
from tests.fleets import Observer, at
from tests.rollouts import CAPTURES
from tests.transcripts import ancestry, append, by, spans, totals

LATER = at("2027-01-05T00:00:00Z")
OLD = ["0.98.0", "0.128.0", "0.145.0", "0.98.0-migrated", "0.145.0-migrated"]
ALL = ["0.177.4", "0.177.4-review", *OLD]


def rollouts(version):
    """In the order in which they were begun."""
    return sorted((CAPTURES / version / "sessions").iterdir())


def put(folder, paths):
    for path in paths:
        append(folder / "sessions" / path.name, path.read_bytes(), LATER - 86_400_000)


def check(seen, version):
    served = json.loads((CAPTURES / version / "served.json").read_text())
    assert {name: totals(seen)[name] for name in served} == served
    assert seen.flaws("codex") == {}


def paths(seen):
    """Of all spans but requests, by the last word of each name, from the lead down."""
    short = (" ".join(name.split()[-1] for name in path[1:]) for path in ancestry(seen))
    return Counter(path for path in short if path and "gpt" not in path)


def outline(seen):
    return {(s.trace_id, s.span_id): (s.name, s.parent_id, s.end, s.error) for s in spans(seen)}


@pytest.mark.parametrize("version", OLD)
def test_old_forks_and_subagents_have_only_their_own_work(seen, tmp_path, version):
    put(tmp_path, rollouts(version))
    check(seen.read(LATER), version)
    assert sorted(by(seen, "session", "requests").values()) == [2, 2, 8]
    assert paths(seen) == {
        # The two oldest write down no API error under `codex exec`.
        "codex": 5 if "145" in version else 4,
        "codex exec_command": 5,
        "codex spawn_agent": 1,
        "codex spawn_agent subagent": 1,
        "codex spawn_agent subagent exec_command": 1,
    }
    assert [c.detail for c in seen.records(ToolCall) if c.ending == "error"] == ["exit 3"]


@pytest.mark.parametrize("version", ["0.128.0", "0.145.0", "0.145.0-migrated"])
@pytest.mark.parametrize("child", [1, 3, 4])
def test_a_child_alone_has_only_its_own_work(seen, tmp_path, version, child):
    put(tmp_path, [rollouts(version)[child]])
    seen.read(LATER)
    assert [len(seen.records(kind)) for kind in (ModelCall, ToolCall, Turn)] == [2, 1, 1]


@pytest.mark.parametrize("version", ["0.98.0", "0.145.0"])
def test_migration_changes_nothing(seen, tmp_path, version):
    put(tmp_path, rollouts(version))
    before = set(outline(seen.read(LATER)))
    shutil.rmtree(tmp_path / "sessions")
    put(tmp_path, rollouts(f"{version}-migrated"))
    check(seen.read(), version)
    assert set(outline(seen)) == before


def test_commands_stand_for_their_scripts_and_subagents_nest(seen, tmp_path):
    put(tmp_path, rollouts("0.177.4"))
    check(seen.read(LATER), "0.177.4")
    assert paths(seen) == {
        "codex": 6,
        "codex exec_command": 9,
        "codex apply_patch": 1,
        # One script only calculates, and one throws.
        "codex exec": 2,
        "codex wait_agent": 3,
        "codex followup_task": 2,
        "codex followup_task subagent": 2,
        "codex spawn_agent": 1,
        "codex spawn_agent subagent": 1,
        "codex spawn_agent subagent exec_command": 1,
        "codex spawn_agent subagent wait_agent": 1,
        "codex spawn_agent subagent spawn_agent": 1,
        "codex spawn_agent subagent spawn_agent subagent": 1,
        "codex spawn_agent subagent spawn_agent subagent exec_command": 1,
    }
    failed = sorted(call.detail for call in seen.records(ToolCall) if call.ending == "error")
    assert failed == ["", "exit 3", "exit 3", "sleep 1; exit 4", "sleep 2; exit 4"]
    assert Counter(turn.ending for turn in seen.records(Turn)) == {"ok": 8, "error": 2}


def test_a_review_is_a_subagent_whose_commands_count_once(seen, tmp_path):
    put(tmp_path, rollouts("0.177.4-review"))
    check(seen.read(LATER), "0.177.4-review")
    assert paths(seen) == {"codex": 1, "codex review": 1, "codex review exec_command": 1}


def test_subagents_whose_files_come_before_their_parents_find_their_place(seen, tmp_path):
    for path in reversed(rollouts("0.177.4")):
        put(tmp_path, [path])
        seen.read(LATER)
    check(seen, "0.177.4")
    found = paths(seen)
    assert found["codex spawn_agent subagent spawn_agent subagent exec_command"] == 1
    # Its own file names the turn in which a follow-up was given, but not the call.
    assert found["codex subagent"] == 2
    assert len(by(seen, "session")) == 4


@pytest.mark.parametrize("version", ALL)
def test_reading_while_they_are_written_gives_the_same_spans(tmp_path, version):
    pick, writes = random.Random(version), []
    for path in rollouts(version):
        lines = path.read_bytes().splitlines(keepends=True)
        times = accumulate((at(json.loads(line)["timestamp"]) for line in lines), max)
        writes += [(time, path.name, line) for time, line in zip(times, lines, strict=True)]
    with Observer(tmp_path / "live", codex_home=tmp_path, machine="laptop") as seen:
        for time, name, line in sorted(writes, key=lambda write: write[0]):
            cut = pick.randint(0, len(line))
            for piece in (line[:cut], line[cut:]):
                append(tmp_path / "sessions" / name, piece, time)
                if pick.random() < 0.25:
                    (seen.restart() if pick.random() < 0.1 else seen).read(time)
        check(seen.read(LATER), version)
        with Observer(tmp_path / "whole", codex_home=tmp_path, machine="laptop") as at_once:
            assert outline(seen) == outline(at_once.read(LATER))
