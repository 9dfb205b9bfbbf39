import os

import pytest

from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import HOUR, MINUTE, SECOND, wall_clock
from fleetglass.core.signals import translate
from fleetglass.features.work.records.items import FinishedWork
from fleetglass.features.work.rules.work import open_items
from fleetglass.features.work.sources import item_files, queue
from tests.boards import alerts, iso, item, move, view
from tests.fleets import NOW


def states(seen):
    return {labels[2:]: items for labels, items in seen.samples("work_items").items()}


def test_an_item_is_stuck_past_the_threshold_by_time_alone_and_clears_when_done(fleet, seen):
    path = item(fleet, "running", "a", NOW - 5 * HOUR, startedAt=iso(NOW))
    seen.read()
    assert alerts(seen, NOW + 30 * MINUTE) == {}
    assert alerts(seen, NOW + 30 * MINUTE + 1) == {"a": "stuck_item"}
    move(path, "done")
    assert alerts(seen.read(NOW + HOUR)) == {}


def test_waiting_does_not_count_towards_being_stuck_even_on_first_sight(fleet, seen):
    move(item(fleet, "pending", "a", wall_clock() - 5 * HOUR), "running")
    seen.read(wall_clock())
    assert alerts(seen, seen.now + 29 * MINUTE) == {}
    assert alerts(seen, seen.now + 31 * MINUTE) == {"a": "stuck_item"}


def test_progress_notes_and_a_restart_keep_the_start(fleet, seen):
    path = item(fleet, "pending", "a", NOW - HOUR)
    seen.read()
    move(path, "running")
    seen.read(NOW + MINUTE)
    item(fleet, "running", "a", NOW - HOUR, progress=50)
    [row] = open_items(view(seen.restart().read(NOW + 20 * MINUTE)))
    assert row.item.started == NOW + MINUTE


def test_the_wait_that_was_seen_is_a_child_span_and_an_amount(fleet, seen):
    path = item(fleet, "pending", "a")
    seen.read()
    move(path, "running").touch()
    seen.read(NOW + MINUTE)
    (fleet.folder / "queue/running/a.json").unlink()
    seen.read(NOW + 3 * MINUTE)
    item(fleet, "failed", "a", completedAt=iso(NOW + 3 * MINUTE), result="refused")
    whole, wait = translate.spans(seen.read().changes(), Level.LOGS)
    assert (whole.start, whole.end, whole.error) == (NOW, NOW + 3 * MINUTE, "refused")
    assert (wait.start, wait.end, wait.parent_id) == (NOW, NOW + MINUTE, whole.span_id)
    assert seen.amounts("work_wait_seconds_amount") == [(NOW + 3 * MINUTE, ("queue", ""), 60)]
    totals = {"waits": 1, "wait_seconds": 60, "durations": 1, "duration_seconds": 180}
    for name, total in totals.items():
        assert seen.samples(f"work_{name}_total") == {("queue", ""): total}
    [entry] = translate.entries(seen.changes(), Level.METADATA)
    assert (entry.body, entry.trace_id) == ("queue a failed", whole.trace_id)


def test_an_unknown_start_gives_no_wait(fleet, seen):
    item(fleet, "done", "a", NOW - HOUR, completedAt=iso(NOW))
    assert len(translate.spans(seen.read().changes(), Level.LOGS)) == 1
    assert seen.amounts("work_wait_seconds_amount") == []
    assert seen.samples("work_waits_total") == {("queue", ""): 0}


@pytest.mark.parametrize("state", queue.STATES)
@pytest.mark.parametrize("half", ["", '{"id": "a", "pri', "[]"])
def test_a_file_caught_mid_rewrite_keeps_its_last_good_value(fleet, seen, state, half):
    path = item(fleet, state, "a", priority="high")
    seen.read()
    path.write_text(half)
    assert states(seen.read()) == {(state, "high"): 1}
    assert list(seen.flaws("queue")) == ["a.json"]
    item(fleet, state, "a", priority="low")
    assert (states(seen.read()), seen.flaws("queue")) == ({(state, "low"): 1}, {})


def test_an_item_counts_once_though_it_is_moved_then_dated_then_read_again(fleet, seen):
    path = move(item(fleet, "running", "a"), "done")
    seen.read()
    item(fleet, "done", "a", completedAt=iso(NOW))
    seen.read().restart().read()
    assert seen.samples("work_finished_total") == {("queue", "", "done"): 1}
    path.unlink()
    assert states(seen.read()) == {}


def test_each_failure_of_a_retried_item_counts(fleet, seen):
    for attempt in range(2):
        path = item(fleet, "failed", "a", completedAt=iso(NOW + attempt * SECOND))
        seen.read(NOW + MINUTE)
        move(path, "pending")
        assert states(seen.read()) == {("pending", "medium"): 1}
    assert seen.samples("work_finished_total") == {("queue", "", "failed"): 2}


def test_only_the_latest_failures_are_listed_and_a_retry_makes_room(fleet, seen, monkeypatch):
    monkeypatch.setattr(queue, "LISTED_FAILURES", 2)
    paths = [item(fleet, "failed", f"f{n}", completedAt=iso(NOW - n * SECOND)) for n in range(3)]
    assert [row.item.id for row in open_items(view(seen.read()))] == ["f0", "f1"]
    assert states(seen) == {("failed", "medium"): 3}
    paths[0].unlink()
    assert [row.item.id for row in open_items(view(seen.read()))] == ["f1", "f2"]


def test_done_items_are_neither_facts_nor_looked_at_again(fleet, seen, monkeypatch):
    for number in range(50):
        folder = item(fleet, "done", f"d{number}").parent
    os.utime(folder, (1, 1))
    assert len(seen.read().ledger.facts("queue")) == 1
    listed = []
    monkeypatch.setattr(item_files, "files_in", lambda folder, _: listed.append(folder.name) or [])
    assert states(seen.restart().read()) == {("done", "medium"): 50}
    assert listed.count("done") == 1, "only the backlog's, which does not exist"


def test_a_file_event_is_enough(fleet, seen):
    path = item(fleet, "pending", "a")
    seen.read().reader.notice([path, move(path, "failed")])
    while seen.reader.step(NOW):
        pass
    assert [row.state for row in open_items(view(seen))] == ["failed"]


def test_an_excluded_agents_work_is_left_out(fleet, seen):
    for state in queue.STATES:
        item(fleet, state, state, NOW - 2 * HOUR, agent="vendor-x")
    seen.restart(exclude_agents=("vendor-*",)).read()
    assert (states(seen), alerts(seen), seen.records(FinishedWork)) == ({}, {}, [])


def test_secrets_are_not_stored_and_titles_stay_off_the_exposition(fleet, seen):
    for state in queue.STATES:
        item(fleet, state, state, input="Deploy\nwith password=hunter2hunter2")
    assert {row.item.title for row in open_items(view(seen.read()))} == {
        "Deploy with password=[redacted]"
    }
    assert b"Deploy" not in seen.state.exposition()
    assert not any(b"hunter2" in path.read_bytes() for path in seen.settings.home.glob("ledger*"))


def test_a_time_that_cannot_be_read_is_named_and_the_item_stays(fleet, seen):
    fleet.write("queue/pending/a.json", {"agent": "sync", "created": "03/10/2026"})
    assert states(seen.read()) == {("pending", "medium"): 1}
    assert "'03/10/2026' is not a time" in seen.flaws("queue")["a.json"]


@pytest.mark.parametrize("half", ["", "---\nautonomy: au"])
def test_a_backlog_item_caught_mid_rewrite_keeps_its_last_good_value(fleet, seen, half):
    fleet.write("backlog/a.md", "---\n# not the title\npriority: High\n---\n#\xa0Index\n")
    seen.read()
    fleet.write("backlog/a.md", half)
    [row] = open_items(view(seen.read()))
    assert (row.item.title, row.item.priority) == ("Index", "high")


@pytest.mark.parametrize(("state", "key"), [("running", "startedAt"), ("done", "completedAt")])
def test_a_time_that_cannot_be_read_is_reported_and_the_item_counts_once(fleet, seen, state, key):
    item(fleet, state, "a", NOW - HOUR, **{key: "10/03/2026 08:00"})
    [cause] = seen.read().read().flaws("queue").values()
    assert cause.startswith(f"{key} '10/03/2026 08:00' is not a time such as ")
    item(fleet, state, "a", NOW - HOUR, **{key: iso(NOW)})
    assert seen.read().read().flaws("queue") == {}
    assert sum(states(seen).values()) == 1
    assert len(seen.records(FinishedWork)) == (state == "done")


def test_a_further_failure_counts_though_its_start_cannot_be_read(fleet, seen):
    for attempts in (1, 2):
        ended = iso(NOW - HOUR + attempts * MINUTE)
        item(fleet, "failed", "a", NOW - HOUR, startedAt=7, completedAt=ended, attempts=attempts)
        assert len(seen.read().records(FinishedWork)) == attempts
