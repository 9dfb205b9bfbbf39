"""Work items and handoffs."""

from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.measures import Measures
from fleetglass.core.signals.metric import MeanOver, gauge
from fleetglass.features.work.records.items import WORK_TOTALS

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

MEASURES = Measures(WORK_TOTALS, folds=("place",))
WORK_FINISHED, WORK_FINISHED_AMOUNT = MEASURES.declare(
    "work_finished",
    "items",
    (*_BOARD, "outcome"),
    counter="Items that have ended.",
    amount="1 for each item, at its end.",
)
WORK_WAITS = MEASURES.declare(
    "work_waits", "waits", _BOARD, counter="Ended items whose wait is known."
).counter
WORK_WAIT, WORK_WAIT_AMOUNT = MEASURES.declare(
    "work_wait_seconds",
    "wait_ms",
    _BOARD,
    counter="Their time until they started.",
    amount="How long each item waited to start, at its end.",
    unit=SECOND,
    zero_amount=lambda work: work.wait is not None,
    mean_over=MeanOver(WORK_WAITS),
)
WORK_DURATIONS = MEASURES.declare(
    "work_durations", "durations", _BOARD, counter="Ended items whose creation time is known."
).counter
WORK_DURATION, WORK_DURATION_AMOUNT = MEASURES.declare(
    "work_duration_seconds",
    "duration_ms",
    _BOARD,
    counter="Their time from creation to end.",
    amount="How long each item took from creation, at its end.",
    unit=SECOND,
    zero_amount=lambda work: work.duration is not None,
    mean_over=MeanOver(WORK_DURATIONS),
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
