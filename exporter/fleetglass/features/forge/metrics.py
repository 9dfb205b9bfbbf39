"""Forge agents. Their tokens, costs and tool calls are among the coding agents', by `project`."""

from fleetglass.core.signals.metric import amount, gauge

FORGE_AGENTS = gauge("forge_agents", "Forge agents in each state.", "state", spare=True)
FORGE_AGENT = gauge(
    "forge_agent_started_timestamp_seconds",
    "A row for each Forge agent, whose id is `project`: when it was started, or 0.",
    "project",
    "workspace",
    "model",
    "state",
    "error",
    private=("error",),
)
FORGE_EVENTS_AMOUNT = amount(
    "forge_events",
    "1 for each `egress_blocked`, `guardrail_check` and `llm_call_failed`.",
    "project",
    "event",
    "decision",
    folds=("decision", "project"),
)
