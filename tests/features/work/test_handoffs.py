import json
import os

from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import DAY, MINUTE
from fleetglass.core.signals import translate
from fleetglass.features.work.records.handoffs import handoff_key
from fleetglass.features.work.records.items import FinishedWork
from fleetglass.features.work.rules.handoffs import drift
from fleetglass.features.work.rules.work import open_items
from tests.boards import alerts, append, iso, item, reply, request, view
from tests.fleets import NOW

LOG = "handoffs.jsonl"


def open_states(seen):
    return {row.item.id: row.state for row in open_items(view(seen))}


def test_a_handoff_goes_stale_by_time_alone_and_clears_when_answered(fleet, seen):
    append(fleet, LOG, request("h", NOW))
    assert alerts(seen.read(), NOW + 10 * MINUTE) == {}
    assert alerts(seen, NOW + 10 * MINUTE + 1) == {"h": "stale_handoff"}
    append(fleet, LOG, reply("h", NOW + 11 * MINUTE, "done"))
    assert alerts(seen.read(NOW + 11 * MINUTE)) == {}


def test_a_handoff_is_a_span_to_which_its_delivery_links(fleet, seen):
    began = NOW - 5 * MINUTE
    append(fleet, LOG, request("h", began), reply("h", began + MINUTE, "running"))
    seen.read()
    append(fleet, LOG, reply("h", NOW, "done", **{"from": "builder", "to": "planner"}))
    item(fleet, "done", "q", params={"source": "a2a-handoff", "handoff_id": "h"})
    spans = {span.name: span for span in translate.spans(seen.read().changes(), Level.LOGS)}
    handoff = spans["HANDOFF builder"]
    assert (handoff.start, handoff.end, spans["WAIT"].end) == (began, NOW, began + MINUTE)
    assert spans["QUEUE sync"].links == (handoff.trace_id + handoff.span_id,)


def test_a_late_older_event_changes_nothing_and_a_retry_ends_again(fleet, seen):
    append(fleet, LOG, request("h", NOW - 9 * MINUTE), reply("h", NOW - 7 * MINUTE, "failed"))
    append(fleet, LOG, reply("h", NOW - 8 * MINUTE, "running"))
    assert open_states(seen.read()) == {}
    append(fleet, LOG, reply("h", NOW - 6 * MINUTE, "pending"))
    assert open_states(seen.restart().read()) == {"h": "pending"}
    append(fleet, LOG, reply("h", NOW, "done"), reply("h", NOW, "done"))
    assert [work.outcome for work in seen.read().records(FinishedWork)] == ["failed", "done"]


def test_a_torn_last_line_waits_and_a_whole_one_needs_no_line_end(fleet, seen):
    path, line = append(fleet, LOG, request("h", NOW)), json.dumps(reply("h", NOW, "done"))
    for piece, expected in ((line[:20], {"h": "pending"}), (line[20:], {}), ("\n", {})):
        with path.open("a") as file:
            file.write(piece)
        assert (open_states(seen.read()), seen.flaws("handoffs")) == (expected, {})
    assert len(seen.records(FinishedWork)) == 1


def test_a_log_caught_mid_rewrite_keeps_its_handoffs_until_it_stays_empty(fleet, seen):
    path = append(fleet, LOG, request("h", NOW))
    seen.read()
    path.write_text("")
    assert open_states(seen.read()) == {"h": "pending"}
    os.utime(path, (1, 1))
    assert open_states(seen.read()) == {}


def test_a_bad_line_is_named_and_skipped(fleet, seen):
    append(fleet, LOG, [], {"id": "x", "ts": "noon"}, request("h", NOW))
    assert open_states(seen.read()) == {"h": "pending"}
    assert seen.flaws("handoffs")[LOG].startswith("line 2 is skipped: ts 'noon'")


def test_times_with_no_zone_are_utc(fleet, seen, zone):
    zone("Asia/Tokyo")
    append(fleet, LOG, request("h", NOW, ts=iso(NOW).removesuffix("Z")))
    assert open_items(view(seen.read()))[0].since == NOW


def test_drift_ends_when_the_other_side_appears(fleet, seen):
    append(fleet, LOG, request("a", NOW))
    item(fleet, "done", "b", params={"source": "a2a-handoff"})
    assert seen.read().samples("handoff_drift") == {"orphan_audit": 1, "untracked_queue": 1}
    append(fleet, LOG, reply("b", NOW, "done"))
    assert seen.read().samples("handoff_drift") == {"orphan_audit": 1, "untracked_queue": 0}
    item(fleet, "pending", "a", params={"source": "a2a-handoff"})
    assert seen.read().samples("handoff_drift") == {"orphan_audit": 0, "untracked_queue": 0}


def test_drift_follows_an_item_that_moves_or_goes_and_a_log_that_is_replaced(fleet, seen):
    log = append(fleet, LOG, request("h", NOW))
    path = item(fleet, "pending", "q", params={"source": "a2a-handoff", "handoff_id": "h"})
    assert drift(view(seen.read())) == []
    log.unlink()
    append(fleet, LOG, request("other", NOW), reply("other", NOW, "done"))
    assert drift(view(seen.read())) == [("untracked_queue", "h", "pending", "sync")]
    (path.parents[1] / "done").mkdir(exist_ok=True)
    path = path.rename(path.parents[1] / "done" / path.name)
    assert drift(view(seen.read())) == [("untracked_queue", "q", "done", "sync")]
    path.unlink()
    assert drift(view(seen.read())) == []


def test_drift_is_the_same_in_a_ledger_that_kept_handoffs_only_as_positions(fleet, seen):
    append(fleet, LOG, request("open", NOW), request("closed", NOW), reply("closed", NOW, "done"))
    for state, id in (("pending", "open"), ("done", "closed"), ("done", "stray")):
        item(fleet, state, id, params={"source": "a2a-handoff"})
    ledger = seen.read().ledger
    for source, prefix in (("queue", "handoff/"), ("handoffs", "logged/")):
        facts = ledger.facts(source)
        facts.put({name: None for name in facts if name.startswith(prefix)})
    keys = map(handoff_key, ("open", "closed"))
    ledger.positions("handoffs").put({str(key): key for key in keys})
    assert drift(view(seen.restart().read())) == [("untracked_queue", "stray", "done", "sync")]
    assert (list(seen.ledger.positions("handoffs")), len(seen.records(FinishedWork))) == ([""], 3)


def test_lag_follows_the_watermark_and_expiry(fleet, seen):
    found = {"ts": iso(NOW), "topic": "a", "to": "Builder", "ttl_days": 1}
    append(fleet, "discoveries.jsonl", found, {"ts": iso(NOW - DAY), "topic": "b"})
    assert seen.read().samples("discovery_lag") == {"builder": 2}
    marks = fleet.write("shared-memory/discovery-watermarks.json", {"BUILDER": iso(NOW - DAY)})
    assert seen.read().samples("discovery_lag") == {"builder": 1}
    marks.write_text('{"BUI')
    assert seen.read().samples("discovery_lag") == {"builder": 1}
    seen.refresher.refresh(NOW + DAY + MINUTE)
    assert seen.samples("discovery_lag") == {"builder": 0}


def test_the_worker_is_unhealthy_from_an_error_until_its_next_cycle(fleet, seen):
    assert seen.read().samples("handoff_worker_healthy") == {}
    for log, line, healthy in (
        ("a2a-queue-worker-2026-03-09.log", "2026-03-09T23:59:00Z END started=0", 1),
        ("supervisor.log", "2026-03-10 00:01:00,5 WARNING A2A_DRAIN: worker error=disk full", 0),
        ("a2a-queue-worker-2026-03-10.log", "2026-03-10T00:01:00Z START", 0),
        ("a2a-queue-worker-2026-03-10.log", "2026-03-10T00:01:00Z END started=1", 1),
    ):
        fleet.log(log, line + "\n")
        assert seen.read().samples("handoff_worker_healthy") == {(): healthy}


def test_odd_payloads_cost_neither_a_handoff_nor_its_delivery(fleet, seen):
    odd = {"score": float("nan"), "cut": "\ud83d"}
    append(fleet, LOG, request("h\ud83d", NOW, input=odd), reply("g", NOW, "done", result=odd))
    item(fleet, "pending", "q", input=odd, agent="\ud83d", attempts=float("inf"))
    assert open_states(seen.read()) == {"q": "pending", "h?": "pending"}
    assert [work.id for work in seen.records(FinishedWork)] == ["g"]


def test_the_free_text_trace_id_is_content(fleet, seen):
    append(fleet, LOG, request("h", NOW, trace_id="sell the shop"), reply("h", NOW, "done"))
    changes = seen.read().changes()
    for signal in (translate.spans, translate.entries):
        assert "sell the shop" in repr(signal(changes, Level.LOGS))
        assert "sell the shop" not in repr(signal(changes, Level.METADATA))


def test_a_date_without_a_time_is_in_utc_too(fleet, seen, zone):
    zone("Asia/Tokyo")
    append(fleet, LOG, request("h", NOW) | {"ts": "2026-03-10"})
    [row] = open_items(view(seen.read()))
    assert row.item.created == NOW - NOW % DAY
