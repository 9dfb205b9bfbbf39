"""Scheduled jobs, and what runs them."""

from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Sample, gauge
from fleetglass.features.jobs.records.services import Supervisor
from fleetglass.features.jobs.rules import cron, failures, schedule
from fleetglass.features.jobs.rules.schedule import JobState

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


def samples(view: View) -> Iterator[Sample]:
    for job, agent, state, since, next_run, last in view.derived(schedule.standings):
        words = cron.in_english(job.cron) if job.valid else ""
        yield JOB_INFO, (job.id, agent, job.cron, words, job.zone, job.description), 1
        yield JOB_ENABLED, (job.id,), int(job.enabled)
        yield JOB_STATE, (job.id, state), 1
        if next_run:
            yield JOB_NEXT_RUN, (job.id,), next_run / SECOND
        if last:
            yield JOB_LAST_RUN, (job.id, last.outcome), last.at / SECOND
        if since and state in (JobState.MISSED, JobState.MISSED_ASLEEP):
            yield JOB_MISSED_SLOT, (job.id,), since / SECOND
    for supervisor in view.facts(Supervisor):
        yield SUPERVISOR_STATUS, (supervisor.service, supervisor.status), 1
    yield UNACKNOWLEDGED_FAILURES, (), len(view.derived(failures.unacknowledged))
