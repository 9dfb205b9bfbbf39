"""Gardens, and invocations of terminal dashboards."""

from fleetglass.core.signals.metric import amount, gauge

# Cycle health

GARDEN_INFO = gauge(
    "garden_info",
    "1 for each garden. It is idle, active or stuck, and its coordinator up, down or unknown.",
    "garden",
    "state",
    "coordinator",
)
GARDEN_COORDINATORS = gauge(
    "garden_coordinator_processes", "Coordinator processes, where they can be seen.", "garden"
)
GARDEN_LAST_EVENT = gauge(
    "garden_last_event_timestamp_seconds", "The last event that was not an observer's.", "garden"
)
GARDEN_WATCHDOG = gauge("garden_watchdog_seconds", "The silence allowed to a run.", "garden")
GARDEN_POLL = gauge("garden_poll_seconds", "How often the coordinator looks for work.", "garden")
GARDEN_ALERTS = gauge("garden_alerts", "The garden's alerts that hold now.", "garden", "severity")

# Goals

GARDEN_GOALS = gauge(
    "garden_goals", "Open goals: running, active, eligible or blocked.", "garden", "bucket"
)
GARDEN_BLOCKED = gauge(
    "garden_blocked_goals", "Blocked goals, by reason.", "garden", "reason", spare=True
)
GARDEN_GOAL = gauge(
    "garden_goal_submitted_timestamp_seconds",
    "When each open goal was submitted, with its current run.",
    "garden",
    "goal",
    "type",
    "status",
    "plant",
    "priority",
    "bucket",
    "blocked_reason",
    "run",
    "run_status",
    "title",
    private=("title",),
)
GARDEN_DISPATCH_ORDER = gauge(
    "garden_goal_dispatch_order",
    "Each eligible goal's place in its lane, from 1.",
    "garden",
    "goal",
    "lane",
)

# Runs under way

GARDEN_RUNNING = gauge("garden_running_runs", "Runs under way.", "garden", spare=True)
GARDEN_RUN = gauge(
    "garden_run_started_timestamp_seconds",
    "When each run under way started.",
    "garden",
    "run",
    "goal",
    "plant",
    "driver",
    "model",
    "phase",
)
GARDEN_RUN_OUTPUT = gauge(
    "garden_run_output_timestamp_seconds",
    "When it last wrote, or else started. Its silence counts from here.",
    "garden",
    "run",
)
GARDEN_RUN_EVENTS = gauge("garden_run_events", "The events that it has written.", "garden", "run")

# Conversations

_CONVERSATION = ("garden", "conversation")

GARDEN_CONVERSATIONS = gauge("garden_conversations", "Open conversations.", "garden", spare=True)
GARDEN_CONVERSATION = gauge(
    "garden_conversation_activity_timestamp_seconds",
    "When each open conversation was last active. A hop is needed, pending, hopping or hopped.",
    *_CONVERSATION,
    "mode",
    "band",
    "hop",
    "run",
    "phase",
)
GARDEN_PRESSURE = gauge(
    "garden_conversation_pressure", "Its last turn's pressure; 1 is critical.", *_CONVERSATION
)
GARDEN_SESSION = gauge("garden_conversation_session", "Its session's ordinal.", *_CONVERSATION)
GARDEN_TURNS = gauge("garden_conversation_turns", "The turns in that session.", *_CONVERSATION)

# Cost

GARDEN_TODAY_RUNS = gauge(
    "garden_today_runs",
    "Runs that ended today in UTC, by the source of their cost: provider, estimated or unknown.",
    "garden",
    "cost_source",
)
GARDEN_TODAY_TOKENS = gauge(
    "garden_today_tokens",
    "Their uncached input, output and cache_read tokens.",
    "garden",
    "cost_source",
    "kind",
)
GARDEN_TODAY_STATED = gauge(
    "garden_today_stated_usd", "The dollars that their drivers stated. Codex states none.", "garden"
)
GARDEN_TOP_RUNS = gauge(
    "garden_today_top_input_tokens",
    "The 3 of them with the most input, as their drivers count it.",
    "garden",
    "run",
    "driver",
    "model",
)

# Invocations

INVOCATIONS_AMOUNT = amount(
    "dashboard_invocations",
    "1 for each invocation of a garden's dashboard or, with no garden, of `fleetglass top`.",
    "garden",
    "mode",
    "outcome",
    folds=("garden",),
)
