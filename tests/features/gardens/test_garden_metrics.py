"""The sample gardens' reference answers, as metrics."""

import subprocess
from collections import Counter

import pytest

from fleetglass.core.privacy.content import Level
from fleetglass.core.signals import translate
from tests.fleets import at
from tests.gardens import EXPECTED, NOW, TRUE_ALERTS, GardenObserver, copy_samples
from tests.programs import need

BUSY = EXPECTED["busy"]
NAMES = {"busy": "example", "stalled": "garden-stalled", "idle": "garden-idle"}


@pytest.fixture
def seen(tmp_path):
    folder = copy_samples(tmp_path / "gardens")
    with GardenObserver(tmp_path / "state", *(folder / name for name in NAMES)) as observer:
        yield observer.read()


def of(seen, metric, garden="example"):
    """One garden's samples, without its label."""
    samples = seen.samples(f"garden_{metric}").items()
    return {
        labels[1] if len(labels) == 2 else labels[1:]: value
        for labels, value in samples
        if labels[0] == garden
    }


@pytest.mark.parametrize("sample", NAMES)
def test_cycle_health(seen, sample):
    name, health = NAMES[sample], EXPECTED[sample]["snapshot"]["cycle_health"]
    assert [state for state, _ in of(seen, "info", name)] == [health["work_status"]]
    goals = of(seen, "goals", name)
    assert sum(goals.values()) == health["open_work_count"]
    assert (goals["eligible"], goals["blocked"]) == (
        health["eligible_queued"],
        health["blocked_queued"],
    )
    assert seen.samples("garden_running_runs")[name] == health["running_runs"]
    # The busy garden's last event is its dashboard's own, which does not count.
    age = 40 if sample == "busy" else health["last_coordinator_event_age_seconds"]
    assert seen.samples("garden_last_event_timestamp_seconds")[name] == NOW / 1000 - age


def test_every_open_goal_has_a_row(seen):
    work = BUSY["uncapped"]["active_work"]
    fields = ("goal_id", "goal_type", "status", "plant", "priority", "bucket", "blocked_reason")
    fields += ("current_run_id", "current_run_status")
    rows = of(seen, "goal_submitted_timestamp_seconds")
    assert [(labels[:-1], value) for labels, value in rows.items()] == [
        (tuple(str(goal[field] or "") for field in fields), at(goal["submitted_at"]) / 1000)
        for goal in work
    ]
    reasons = Counter(goal["blocked_reason"] for goal in work if goal["blocked_reason"])
    assert of(seen, "blocked_goals") == reasons


def test_dispatch_order(seen):
    assert of(seen, "goal_dispatch_order") == {
        (goal, lane): place
        for lane, goals in BUSY["dispatch_order"].items()
        for place, goal in enumerate(goals, 1)
    }


def test_running_runs_with_their_silence(seen):
    work = [g for g in BUSY["uncapped"]["active_work"] if g["current_run_status"] == "running"]
    assert of(seen, "run_events") == {g["current_run_id"]: g["run_event_count"] for g in work}
    assert of(seen, "run_output_timestamp_seconds") == {
        g["current_run_id"]: NOW / 1000 - g["run_silence_age_seconds"] for g in work
    }


def test_conversations(seen):
    talks = BUSY["uncapped"]["conversations"]
    rows = of(seen, "conversation_activity_timestamp_seconds")
    assert [(*labels[:3], labels[4], NOW / 1000 - value) for labels, value in rows.items()] == [
        (
            *(talk["conversation_id"], talk["mode"], talk["pressure_band"]),
            *(talk["active_run_id"] or "", talk["last_activity_age_seconds"]),
        )
        for talk in talks
    ]
    assert of(seen, "conversation_pressure") == {
        talk["conversation_id"]: talk["pressure_score"] for talk in talks if talk["pressure_score"]
    }


def test_cost_counts_no_cached_token_twice(seen):
    cost, tokens = BUSY["snapshot"]["cost"], of(seen, "today_tokens")
    assert tokens["provider", "output"] == cost["today_output_tokens"]
    assert tokens["provider", "cache_read"] == cost["today_cache_read_tokens"]
    # Only Claude's 250,000 cache reads are not part of the recorded input.
    within_input = cost["today_cache_read_tokens"] - 250_000
    assert tokens["provider", "input"] == cost["today_input_tokens"] - within_input
    runs = of(seen, "today_runs")
    assert runs["estimated"] + runs["unknown"] == cost["unknown_completed_runs"]
    assert seen.samples("garden_today_stated_usd")["example"] == 0.42
    assert {labels[0]: n for labels, n in of(seen, "today_top_input_tokens").items()} == {
        run["run_id"]: run["input_tokens"] for run in cost["top_input_runs"]
    }


def test_alerts(seen):
    assert [
        (alert.severity, alert.subject, alert.id, alert.kind, (NOW - alert.since) // 1000)
        for alert in seen.alerts
        if alert.place == "example"
    ] == [tuple(alert.values()) for alert in TRUE_ALERTS]
    assert of(seen, "alerts") == Counter(alert["severity"] for alert in TRUE_ALERTS)


def test_ten_minutes_later_it_is_stuck_with_no_file_changed(seen):
    later = BUSY["ten_minutes_later"]
    seen.refresher.refresh(at(later["now"]))
    assert [state for state, _ in of(seen, "info")] == [later["state"]]
    # Less the alert on the conversation that has hopped.
    counts = later["alert_counts"]
    assert of(seen, "alerts") == counts | {"warning": counts["warning"] - 1}


def test_each_kept_event_and_invocation_is_a_log_entry(seen):
    shared = [dict(each.shared) for each in translate.entries(seen.changes(), Level.LOGS)]
    kinds = Counter(
        s["fleetglass.record"] for s in shared if s.get("fleetglass.garden") == "example"
    )
    assert kinds == {"garden_event": BUSY["activity_filter"]["kept"], "invocation": 3}


def test_promtool_accepts_the_exposition_which_holds_no_title(seen):
    exposition = seen.state.exposition()
    checked = subprocess.run([need("promtool"), "check", "metrics"], input=exposition, check=False)
    assert checked.returncode == 0
    assert b"11-second-attempt" in exposition
    assert b"Second attempt" not in exposition
