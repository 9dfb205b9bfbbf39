from collections import Counter

import pytest

from fleetglass.features.work.records.items import Board, FinishedWork
from tests.boards import alerts
from tests.fleets import EXPECTED, Observer, at, copy_sample

FLAT, SPLIT = EXPECTED["flat"], EXPECTED["split"]
A2A = SPLIT["a2a"]


@pytest.fixture
def sample(tmp_path, zone, request):
    zone(EXPECTED["tz"])
    folder = copy_sample(tmp_path / "sample") / request.param / "agents"
    with Observer(tmp_path / "state", agents_dir=folder, **EXPECTED["settings"]) as seen:
        yield seen.read()


flat = pytest.mark.parametrize("sample", ["flat"], indirect=True)
split = pytest.mark.parametrize("sample", ["split"], indirect=True)


def counts(seen, board):
    found = Counter()
    for (own, _, state, _), items in seen.samples("work_items").items():
        found[state] += items * (own == board)
    return +found


def rows(seen, board):
    listed = seen.samples("work_item_row")
    return [labels[2:] for labels in sorted(listed, key=listed.get) if labels[0] == board]


@flat
def test_the_queue_is_counted_listed_and_ordered(sample):
    assert counts(sample, "queue") == FLAT["queue"]["counts"]
    expected = [tuple(item.values()) for item in FLAT["queue"]["items"]]
    # r-utc is the oldest of the running items once its zone is heeded.
    expected.insert(2, expected.pop(0))
    assert [row[:3] for row in rows(sample, "queue")] == [e for e in expected if e[1] != "done"]
    assert [row[0] for row in rows(sample, "queue") if row[4]] == [*FLAT["queue"]["stuck"], "r-utc"]
    turns = {k[2]: turn for k, turn in sample.samples("work_item_turn").items() if k[0] == "queue"}
    assert turns == {"p-high-old": 1, "p-high-new": 2, "p-default": 3, "p-low": 4}
    waiting = sample.samples("work_oldest_waiting_timestamp_seconds")
    assert waiting["queue", ""] * 1000 == at("2026-03-10 08:00")
    assert list(sample.flaws("queue")) == ["torn.json"]
    ended = {w.id: w.outcome for w in sample.records(FinishedWork) if w.board is Board.QUEUE}
    assert ended == {"d-ok": "done", "d-one-l": "canceled", "d-two-l": "canceled", "f7k2": "failed"}


@flat
def test_the_backlog_has_its_columns_in_order(sample):
    columns = ("running", "active", "failed")
    assert counts(sample, "backlog") == {c: len(FLAT["backlog"][c]) for c in (*columns, "done")}
    assert [(*row[:4], row[6], row[8]) for row in rows(sample, "backlog")] == [
        (each["file"], column, each["priority"], each["agent"], each["autonomy"], each["title"])
        for column in columns
        for each in FLAT["backlog"][column]
    ]
    reviewed = {row[0]: row[7] for row in rows(sample, "backlog") if row[7]}
    assert reviewed == {"add-index.md": "pending-review"}


@flat
def test_jobs_have_their_agent_last_run_and_next_run(sample):
    jobs = FLAT["jobs"]
    info = {labels[0]: labels for labels in sample.samples("job_info")}
    assert {job: info[job][1] for job in info} == {job: jobs[job]["agent"] for job in jobs}
    assert info["doc-writer-daily"][3] == "At 09:30, Monday through Friday"
    last = {(job, jobs[job]["last_run"]["status"]): jobs[job]["last_run"] for job in jobs}
    expected = {key: at(run["started_at"]) / 1000 for key, run in last.items()}
    # The row with the highest id is not the latest run.
    expected["heartbeat", "success"] = at("2026-03-10 11:45") / 1000
    assert sample.samples("job_last_run_timestamp_seconds") == expected
    running = {job for job, state in sample.samples("job_state") if state == "running"}
    assert running == {job for job in jobs if jobs[job]["is_running"]}
    due = sample.samples("job_next_run_timestamp_seconds")
    assert due["data-sync-evening"] * 1000 == at("2026-03-10 20:00")
    assert set(jobs) - set(due) == {"report-mailer-weekly"}
    assert sample.samples("job_enabled")["report-mailer-weekly"] == 0


@flat
def test_failed_runs_alert_except_for_the_excluded_agent(sample):
    expected = {str(id) for id in FLAT["alerts"]["unacked_failed_run_ids"]} - {"42"}
    assert {id for id, kind in alerts(sample).items() if kind.startswith("run_failed")} == expected
    assert sample.samples("unacknowledged_failed_runs") == {(): len(expected)}


@split
def test_handoffs_are_open_stale_or_ended(sample):
    ended = {w.id: w for w in sample.records(FinishedWork) if w.board is Board.HANDOFF}
    found = {row[0]: (row[1], row[5], row[3], row[8], None) for row in rows(sample, "handoff")}
    found |= {w.id: (w.outcome, w.sender, w.agent, w.title, w.result) for w in ended.values()}
    keys = ("status", "from", "to", "skill", "result")
    assert found == {each["id"]: tuple(each[key] for key in keys) for each in A2A["handoffs"]}
    assert counts(sample, "handoff") == Counter(each["status"] for each in A2A["handoffs"])
    assert ended["h-done"].thread == "tr-h-done"


@split
def test_delivery_drift_discoveries_and_the_worker(sample):
    assert counts(sample, "queue") == SPLIT["queue_counts"]
    assert sample.samples("handoff_deliveries") == A2A["queue"]["counts"]
    drift = {(each["kind"], each["id"], each["status"]) for each in A2A["drift"]}
    assert {labels[:3] for labels in sample.samples("handoff_drift_info")} == drift
    assert sample.samples("handoff_drift") == {"orphan_audit": 1, "untracked_queue": 1}
    listed = sorted(sample.samples("discovery_timestamp_seconds"))
    assert [labels[3] for labels in listed] == A2A["discovery_topics"]
    assert sample.samples("discovery_lag") == {c["consumer"]: c["lag"] for c in A2A["consumers"]}
    have_read = {c["consumer"] for c in A2A["consumers"] if not c["never_acked"]}
    assert set(sample.samples("discovery_watermark_timestamp_seconds")) == have_read
    worker = A2A["worker"]
    assert sample.samples("handoff_worker_healthy") == {(): worker["healthy"]}
    assert sample.samples("handoff_worker_last_cycle_items") == {(): worker["last_cycle_started"]}
    cycled = sample.samples("handoff_worker_last_cycle_timestamp_seconds")
    assert cycled == {(): at(worker["last_cycle_at"]) / 1000}
    failed = sample.samples("handoff_worker_last_error_timestamp_seconds")
    assert failed == {worker["last_error"]: at(worker["last_error_at"][:19]) / 1000}
