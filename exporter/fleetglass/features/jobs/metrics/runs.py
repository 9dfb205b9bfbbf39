"""Runs, agents and their logs."""

from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.measures import Measures
from fleetglass.core.signals.metric import MeanOver, amount, gauge
from fleetglass.features.jobs.records.runs import RUN_TOTALS, Outcome

# Runs

MEASURES = Measures(RUN_TOTALS, folds=("job_id", "agent"))
RUNS, RUNS_AMOUNT = MEASURES.declare(
    "runs",
    "runs",
    ("agent", "job_id", "outcome"),
    counter="Finished runs.",
    amount="1 for each run, at its start.",
    withdrawn="Counted runs that later moved to another agent.",
    spare=False,
)
RUN_DURATION, RUN_DURATION_AMOUNT = MEASURES.declare(
    "run_duration_seconds",
    "millis",
    ("agent",),
    counter="Time in finished runs.",
    amount="The duration of each run, at its start.",
    unit=SECOND,
    zero_amount=lambda run: run.duration is not None,
    mean_over=MeanOver(RUNS, (f'outcome!="{Outcome.SKIPPED}"',)),
)
FAILURE_CAUSES_AMOUNT = amount(
    "failure_causes",
    "1 for each cause found for a failed run, or for `unclassified`.",
    "agent",
    "cause",
    folds=("agent",),
)

# Agents

AGENT_INFO = gauge(
    "agent_info",
    "1 for each agent that is declared or has run, with its scheduled job.",
    "agent",
    "job_id",
    "cli_name",
    "description",
    private=("description",),
)
AGENT_SCORE = gauge(
    "agent_health_score",
    "Successes per 100 runs, today and the 7 days before; all-time if there were none.",
    "agent",
)
AGENT_TREND = gauge(
    "agent_trend", "Successes in the last 5 runs against the 5 before: 1, 0 or -1.", "agent"
)
AGENT_RUNNING = gauge("agent_running", "Runs of the agent in progress.", "agent")
AGENT_LAST_RUN = gauge(
    "agent_last_run_timestamp_seconds", "When the latest run started.", "agent", "outcome"
)
AGENT_LAST_DURATION = gauge(
    "agent_last_run_duration_seconds", "How long that run took.", "agent", spare=True
)
AGENT_MEAN_DURATION = gauge(
    "agent_mean_duration_seconds", "The mean of all durations above zero.", "agent", spare=True
)
AGENT_TODAY_DURATION = gauge(
    "agent_today_duration_seconds",
    "The 50th, 95th and 99th percentile of today's durations.",
    "agent",
    "percentile",
    spare=True,
)
AGENT_TODAY_SUCCESS = gauge(
    "agent_today_success_ratio",
    "Today's successes over its successes and failures.",
    "agent",
    spare=True,
)
JOB_RUNNING_SINCE = gauge(
    "job_running_since_timestamp_seconds", "When a job in progress started.", "agent", "job_id"
)

# Log files

LOG_SIZE = gauge("log_size_bytes", "The size of each of the 30 newest logs.", "log")
LOG_MODIFIED = gauge("log_modified_timestamp_seconds", "When each of those last changed.", "log")
LARGE_LOG = gauge("large_log_bytes", "The size of each log above `big_log_mb`.", "log")
