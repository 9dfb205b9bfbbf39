"""Scheduled and recorded jobs: the agents directory, runs, their logs and the schedule."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (
    Listed("agents", "sources.agent_specs.AgentSpecs", Stage.RUNS),
    Listed("schedule", "sources.schedule.Schedule", Stage.RUNS),
    Listed("locks", "sources.locks.Locks", Stage.RUNS),
    Listed("runs", "sources.runs_db.RunsDb", Stage.RUNS),
    Listed("record", "sources.recorded_runs.RecordedRuns", Stage.RUNS, spending=True),
    Listed("acknowledgements", "sources.acknowledgements.Acknowledgements", Stage.BOARDS),
    Listed("services", "sources.services.Services", Stage.BOARDS),
    Listed("logs", "sources.run_logs.RunLogs", Stage.LOGS),
)
