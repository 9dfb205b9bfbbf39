"""Work items, schedules and handoffs."""

from fleetglass.core.signals.metric import amount, counter, gauge

# Work items of every board: queue, backlog, handoff and goal

_BOARD = ("board", "place")
_ITEM = (*_BOARD, "id", "state")

WORK_ITEMS = gauge(
    "work_items", "Items on a board, closed ones included.", *_BOARD, "state", "priority"
)
WORK_STUCK = gauge("work_stuck_items", "Stuck queue items and stale handoffs.", "board")
WORK_WAITING_SINCE = gauge(
    "work_oldest_waiting_timestamp_seconds",
    "When the item that has waited longest was created.",
    *_BOARD,
)
WORK_ITEM_ROW = gauge(
    "work_item_row",
    "The place in display order, from 1, of each of a board's first 200 open items.",
    *_ITEM,
    "priority",
    "agent",
    "stuck",
    "sender",
    "autonomy",
    "review",
    "title",
    private=("title",),
)
WORK_ITEM_SINCE = gauge(
    "work_item_since_timestamp_seconds",
    "When each of those started or, failing that, was created.",
    *_ITEM,
)
WORK_ITEM_TURN = gauge(
    "work_item_turn", "The place in execution order, from 1, of each of those that waits.", *_ITEM
)
WORK_FINISHED = counter(
    "work_finished", "Items that have ended.", *_BOARD, "outcome", folds=("place",), spare=True
)
WORK_FINISHED_AMOUNT = amount(
    "work_finished", "1 for each item, at its end.", *_BOARD, "outcome", folds=("place",)
)
WORK_WAITS = counter(
    "work_waits", "Ended items whose wait is known.", *_BOARD, folds=("place",), spare=True
)
WORK_WAIT = counter(
    "work_wait_seconds", "Their time until they started.", *_BOARD, folds=("place",), spare=True
)
WORK_DURATIONS = counter(
    "work_durations",
    "Ended items whose creation time is known.",
    *_BOARD,
    folds=("place",),
    spare=True,
)
WORK_DURATION = counter(
    "work_duration_seconds",
    "Their time from creation to end.",
    *_BOARD,
    folds=("place",),
    spare=True,
)
WORK_WAIT_AMOUNT = amount(
    "work_wait_seconds",
    "How long each item waited to start, at its end.",
    *_BOARD,
    folds=("place",),
    additive=False,
)
WORK_DURATION_AMOUNT = amount(
    "work_duration_seconds",
    "How long each item took from creation, at its end.",
    *_BOARD,
    folds=("place",),
    additive=False,
)

# Schedule

JOB_INFO = gauge(
    "job_info",
    "1 for each job, with its cron in plain English as `schedule`.",
    "job_id",
    "agent",
    "cron",
    "schedule",
    "timezone",
    "description",
    private=("description",),
)
JOB_ENABLED = gauge("job_enabled", "1 for a job that is enabled, else 0.", "job_id", spare=True)
JOB_STATE = gauge(
    "job_state",
    "1 for each job: ok, running, overdue, missed, missed_asleep, disabled or unscheduled.",
    "job_id",
    "state",
)
JOB_NEXT_RUN = gauge("job_next_run_timestamp_seconds", "When an enabled job is next due.", "job_id")
JOB_LAST_RUN = gauge(
    "job_last_run_timestamp_seconds", "When a job's latest run started.", "job_id", "outcome"
)
JOB_MISSED_SLOT = gauge(
    "job_missed_slot_timestamp_seconds", "The latest slot of a job that missed it.", "job_id"
)
SUPERVISOR_STATUS = gauge(
    "supervisor_status",
    "1 for `supervisor_service`: running, loaded, stopped or unknown.",
    "service",
    "status",
)
UNACKNOWLEDGED_FAILURES = gauge(
    "unacknowledged_failed_runs", "Failed runs within `failed_run_hours` that nobody acknowledged."
)

# Agent to agent

HANDOFF_DELIVERIES = gauge("handoff_deliveries", "Queue items that deliver handoffs.", "state")
HANDOFF_DRIFT = gauge(
    "handoff_drift", "Open handoffs with no queue item, and queue items with no handoff.", "kind"
)
HANDOFF_DRIFT_INFO = gauge(
    "handoff_drift_info", "1 for each of the first 200 of those.", "kind", "id", "state", "agent"
)
WORKER_HEALTHY = gauge(
    "handoff_worker_healthy", "1 if the delivery worker has finished a cycle since its last error."
)
WORKER_LAST_CYCLE = gauge(
    "handoff_worker_last_cycle_timestamp_seconds", "When it last finished a cycle."
)
WORKER_LAST_STARTED = gauge("handoff_worker_last_cycle_items", "How many items that cycle started.")
WORKER_LAST_ERROR = gauge(
    "handoff_worker_last_error_timestamp_seconds",
    "When it last failed.",
    "error",
    private=("error",),
)
DISCOVERY = gauge(
    "discovery_timestamp_seconds",
    "When each of the newest 25 discoveries of the last 14 days was made.",
    "row",
    "sender",
    "to",
    "topic",
    "content",
    private=("topic", "content"),
)
DISCOVERY_LAG = gauge(
    "discovery_lag", "Unexpired discoveries that a consumer has yet to read.", "consumer"
)
DISCOVERY_WATERMARK = gauge(
    "discovery_watermark_timestamp_seconds", "How far a consumer has read, if at all.", "consumer"
)
PIZZA_BOT_UP = gauge("pizza_bot_up", "1 if the inbox at `pizza_url` is available, else 0.", "url")
