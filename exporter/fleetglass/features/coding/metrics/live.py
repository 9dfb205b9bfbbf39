"""Coding agents as they work."""

from fleetglass.core.signals.metric import amount, counter, gauge

LIVE_AGENTS = gauge("live_agents", "Leads and subagents in each state.", "project", "state")
LIVE_AGENT_SINCE = gauge(
    "live_agent_since_timestamp_seconds",
    "A row for each lead and subagent: when it entered its state.",
    "id",
    "session",
    "project",
    "client",
    "type",
    "state",
    "parent",
    "task",
    "tool",
    "waiting_for",
    "trace_id",
    private=("task", "waiting_for"),
)
LIVE_AGENT_STATE = gauge(
    "live_agent_state",
    "0 offline, 1 finished, 2 idle, 3 active, 4 lost, 5 needs you. Also a node graph's nodes.",
    "id",
    "session",
    "project",
    "title",
)
LIVE_EDGE = gauge(
    "live_edge",
    "A node graph's edges: 1 for a `spawn`, and for `message` how many were sent.",
    "id",
    "source",
    "target",
    "kind",
    "session",
    "project",
)
LIVE_SESSION_COST = gauge(
    "live_session_cost_usd", "Estimated spend of each session on the floor.", "session", "project"
)
SESSION_MEAN_LENGTH = gauge(
    "session_mean_length_seconds", "Mean length of the sessions that have ended.", "project"
)
AGENT_CRASHES = gauge(
    "agent_crashes", "Leads and subagents that vanished at work and never came back.", "project"
)

_ENDED = ("project", "role", "outcome")

AGENTS_ENDED = counter(
    "agents_ended",
    "Agents by role (lead or subagent) and outcome (ended or crashed).",
    *_ENDED,
    folds=("project",),
    spare=True,
)
AGENTS_ENDED_AMOUNT = amount(
    "agents_ended", "1 for each agent that ended.", *_ENDED, folds=("project",)
)
AGENT_LENGTH_AMOUNT = amount(
    "agent_length_seconds", "How long each of them lasted.", "project", "role", folds=("project",)
)
AGENT_MESSAGES_AMOUNT = amount(
    "agent_messages", "1 for each message between agents.", "project", folds=("project",)
)
