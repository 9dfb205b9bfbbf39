"""Every source, in the order of reading: what a later one refers to is read before it."""

from importlib import import_module
from typing import Any

from fleetglass.sources.base import Source

# By name, so that a command imports only those it reads.
SOURCES = {
    "agents": "agent_specs.AgentSpecs",
    "schedule": "schedule.Schedule",
    "locks": "locks.Locks",
    "runs": "runs_db.RunsDb",
    "record": "recorded_runs.RecordedRuns",
    "pipes": "pipes.Pipes",
    "actions": "dropped.Dropped",
    "hooks": "hooks.Hooks",
    "queue": "queue.Queue",
    "tasks": "tasks.Tasks",
    "backlog": "backlog.Backlog",
    "handoffs": "handoffs.Handoffs",
    "discoveries": "discoveries.Discoveries",
    "acknowledgements": "acknowledgements.Acknowledgements",
    "services": "services.Services",
    "gardens": "garden.Gardens",
    "invocations": "invocations.Invocations",
    "claude-code": "transcripts.claude_code.ClaudeCode",
    "codex": "transcripts.codex.Codex",
    "gemini-cli": "transcripts.gemini.Gemini",
    "forge": "forge.Forge",
    "logs": "run_logs.RunLogs",
}

# Those that bear on what was spent, and by whom.
SPENDING = ("record", "actions", "hooks", "gardens", "claude-code", "codex", "gemini-cli", "forge")


def source_class(name: str) -> type[Source[Any]]:
    module, _, kind = SOURCES[name].rpartition(".")
    found: type[Source[Any]] = getattr(import_module(f"{__package__}.{module}"), kind)
    return found
