"""Codex's forks and subagents are billed for their own work, and for all of it."""

import random

import pytest

from fleetglass.features.coding.records.activity import ModelCall, ToolCall, Turn
from tests.fleets import NOW
from tests.rollouts import Rollout, spawned_by, tokens, uuid7
from tests.transcripts import START, append, by

BORN = 1_000_000
KINDS = {
    "fork": {"forked_from_id": "parent"},
    "fork that names no parent": {},
    "subagent": {"forked_from_id": "parent", "source": spawned_by("parent")},
}


def history(folder, ids, turns=2, requests=3):
    parent, after = Rollout(folder), 0
    for _ in range(turns):
        parent.turn(after := after + 1000, ids)
        for _ in range(requests):
            parent.call(after := after + 3000).request(after, 100).output(after + 500)
    return parent


def own(seen, thread):
    """The input of each of its requests, and how many turns and tool calls it has."""
    calls, turns, tools = (
        [each for each in seen.records(kind) if (each.actor or each.session) == thread]
        for kind in (ModelCall, Turn, ToolCall)
    )
    return [call.usage[0] for call in calls], len(turns), len(tools)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("ids", "gone", "step", "answer"),
    [
        # With ids or the parent's file, neither a slow copy nor a quick answer misleads.
        (True, True, 40_000, 1),
        (True, False, 0, 1),
        (False, False, 40_000, 1),
        # With neither, the pace decides.
        (False, True, 0, 1500),
        (False, True, 300, 1500),
    ],
)
def test_copied_history_is_not_counted(seen, tmp_path, kind, ids, gone, step, answer, live):
    parent = history(tmp_path, ids)
    if gone:
        parent.path.unlink()

    def read(after):
        if live:
            seen.read(START + after)

    child = Rollout(tmp_path, "child", BORN, **KINDS[kind]).copy(parent, BORN, step, read)
    read(after := child.copied + 5)
    child.turn(after, ids).count(after, last=(100, 0, 0), total=(600, 0, 0))
    read(after := after + answer)
    child.call(after).request(after, 100).output(after + 1)
    read(after + 1)
    child.request(after + 4000, 7)
    assert own(seen.restart().read(NOW), "child") == ([100, 7], 1, 1)
    assert tokens(seen) == (107 if gone else 707, 0, 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_copy_that_stalls_is_known_without_ids_or_parent(seen, tmp_path, seed):
    pick = random.Random(seed)
    parent = history(tmp_path, False, turns=pick.randint(1, 4), requests=pick.randint(2, 5))
    parent.path.unlink()
    child, after = Rollout(tmp_path, "child", BORN, forked_from_id="parent"), BORN
    stalls = pick.sample(range(len(parent.lines) - 3), 3)
    for number, (kind, payload) in enumerate(parent.lines):
        after += pick.randint(1000, 9000) if number in stalls else 1
        child.line(after, kind, **payload)
        seen.read(START + after)
    child.total = parent.total
    child.turn(after + 20, ids=False).request(after + 3000, 7)
    assert own(seen.read(NOW), "child") == ([7], 1, 0)


@pytest.mark.parametrize("ids", [False, True])
def test_a_fork_that_was_never_used_has_no_usage(seen, tmp_path, ids):
    parent = history(tmp_path, ids)
    Rollout(tmp_path, "child", BORN, forked_from_id="parent").copy(parent, BORN)
    parent.path.unlink()
    assert by(seen.read(), "session") == {}


def test_a_bad_line_is_reported_though_no_own_work_is_known(seen, tmp_path):
    child = Rollout(tmp_path, "child", forked_from_id="gone")
    append(child.path, b"{,}\n", START)
    assert "was skipped" in seen.read().flaws("codex")[child.path.name]


def test_a_copy_under_the_parents_own_times_is_not_counted(seen, tmp_path):
    child = Rollout(tmp_path, "child", BORN, source=spawned_by("gone"))
    child.turn(0, ids=False).request(5000, 100).request(9000, 200).request(BORN + 3000, 7)
    assert tokens(seen.read()) == (7, 0, 0)


@pytest.mark.parametrize("gone", [False, True])
def test_a_copy_is_known_though_the_header_does_not_say_forked(seen, tmp_path, gone):
    parent = Rollout(tmp_path).request(2000, 100).request(4000, 200)
    child = Rollout(tmp_path, "child", BORN, source=spawned_by("parent"))
    child.request(BORN + 1, 100).request(BORN + 2, 200).request(BORN + 3000, 7)
    if gone:
        parent.path.unlink()
    assert own(seen.read(), "child") == ([7], 1, 0)


@pytest.mark.parametrize("gone", [False, True])
@pytest.mark.parametrize(
    "header", [*filter(None, KINDS.values()), {"source": spawned_by("parent")}]
)
def test_a_first_request_counts_where_nothing_was_copied(seen, tmp_path, header, gone):
    parent = Rollout(tmp_path).turn(0, ids=False).request(BORN + 1000, 100)
    child = Rollout(tmp_path, "child", BORN, **header).turn(BORN, ids=False)
    child.request(BORN + 3000, 100)
    if gone:
        parent.path.unlink()
    seen.read(START + BORN + 3000)
    assert own(seen.read(NOW), "child") == ([100], 1, 0)


@pytest.mark.parametrize(("more", "expected"), [("", [100]), ("row", [100, 7]), ("turn", [7])])
def test_one_instant_row_is_a_copy_only_if_a_new_turn_follows(seen, tmp_path, more, expected):
    child = Rollout(tmp_path, "child", source=spawned_by("gone")).turn(0, ids=False).request(1, 100)
    if more == "turn":
        child.turn(5, ids=False)
    if more:
        child.request(3000, 7)
    assert own(seen.read(), "child")[0] == expected


def test_a_subagents_first_request_may_equal_its_parents(seen, tmp_path):
    Rollout(tmp_path).turn(0, ids=False).request(2000, 100)
    child = Rollout(tmp_path, "child", BORN, source=spawned_by("parent"))
    child.turn(BORN, ids=False).request(BORN + 200, 100)
    assert by(seen.read(), "session", "input_tokens") == {"parent": 200}


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_siblings_equal_in_counts_and_time_both_count_once(seen, tmp_path, kind, together):
    parent = history(tmp_path, ids=False)
    parent.path.unlink()
    for name in "ab":
        child = Rollout(tmp_path, name, BORN, **KINDS[kind]).copy(parent, BORN)
        child.turn(BORN + 10, ids=False).request(BORN + 5000, 7)
        if not together:
            seen.read()
    assert tokens(seen.read()) == (14, 0, 0)
    child.path.parent.rename(tmp_path / "archived_sessions")
    assert tokens(seen.restart().read()) == (14, 0, 0)
    assert own(seen, "a") == own(seen, "b") == ([7], 1, 0)


def test_a_fork_by_a_version_with_ids_of_a_thread_without(seen, tmp_path):
    parent, id = history(tmp_path, ids=False), uuid7(BORN)
    parent.path.unlink()
    child = Rollout(tmp_path, id, BORN, forked_from_id="parent").copy(parent, BORN, 900)
    child.turn(child.copied + 1).request(child.copied + 2, 7)
    assert own(seen.read(), id) == ([7], 1, 0)


def test_threads_that_name_each_other_as_parents_are_read(seen, tmp_path):
    for id, parent in ("ab", "ba", "cc"):
        Rollout(tmp_path, id, source=spawned_by(parent)).turn(1).request(2000, ord(id))
    assert tokens(seen.read()) == (97 + 98 + 99, 0, 0)


@pytest.mark.parametrize("name", ["first try.jsonl", "rollout-2026-03-09T12-00-00-other.jsonl"])
def test_a_parents_rollout_is_found_under_any_name(seen, tmp_path, name):
    parent = history(tmp_path, ids=False)
    parent.path.rename(parent.path.with_name(name))
    fork = Rollout(tmp_path, "fork", BORN, forked_from_id="parent")
    parent.lines.pop(0)
    fork.copy(parent, BORN, step=2000).request(fork.copied + 5000, 7)
    assert tokens(seen.read()) == (607, 0, 0)
