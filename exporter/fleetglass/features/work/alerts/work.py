"""Alerts on failed runs, the schedule, the queue and handoffs."""

from collections.abc import Iterator
from heapq import nsmallest

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.jobs.rules import cron, failures, schedule
from fleetglass.features.jobs.rules.schedule import JobState
from fleetglass.features.work.records.items import Board
from fleetglass.features.work.rules import work

# Of each kind, so that one broken job or worker cannot crowd out the rest. Gauges give the totals.
MAX_ALERTS = 50

RUN_FAILED = AlertKind(
    "run_failed_unacknowledged",
    Severity.WARNING,
    "run",
    "A run failed, and nobody has acknowledged it.",
    "Read its diagnosis, then run it again or acknowledge it.",
    "run",
)
MISSED_RUN = AlertKind(
    "missed_run",
    Severity.WARNING,
    "job",
    "A scheduled job did not start.",
    "Check that the scheduler is running, then run the job by hand.",
    "schedule",
)
MISSED_RUN_ASLEEP = AlertKind(
    "missed_run_asleep",
    Severity.INFO,
    "job",
    "A job was due while the machine was asleep or off.",
    "Run it by hand, or move it to a time when the machine is awake.",
    "schedule",
)
RUN_OVERDUE = AlertKind(
    "run_overdue",
    Severity.WARNING,
    "job",
    "A scheduled job has not finished within its timeout.",
    "Read its log, then stop it or raise its timeout_sec.",
    "schedule",
)
STUCK_ITEM = AlertKind(
    "stuck_item",
    Severity.WARNING,
    "queue_item",
    "A queue item has been running for too long.",
    "Check its worker. If that is gone, move the item back to queue/pending.",
    "board",
)
STALE_HANDOFF = AlertKind(
    "stale_handoff",
    Severity.WARNING,
    "handoff",
    "A handoff was not answered within its timeout.",
    "Check the delivery worker and the agent that was asked.",
    "handoffs",
)

_JOBS = {
    JobState.MISSED: MISSED_RUN,
    JobState.MISSED_ASLEEP: MISSED_RUN_ASLEEP,
    JobState.OVERDUE: RUN_OVERDUE,
}


def check(view: View) -> Iterator[Alert]:
    for failure in view.derived(failures.unacknowledged)[:MAX_ALERTS]:
        yield RUN_FAILED(failure.number, failure.at, failure.job)
    for standing in view.derived(schedule.standings):
        if kind := _JOBS.get(standing.state):
            job = standing.job
            yield kind(job.id, standing.since, cron.in_english(job.cron) if job.valid else "")
    stuck = work.overview(view).stuck
    for board, kind in ((Board.QUEUE, STUCK_ITEM), (Board.HANDOFF, STALE_HANDOFF)):
        own = (row for row in stuck if row.item.board is board)
        for row in nsmallest(MAX_ALERTS, own, key=lambda row: row.since or 0):
            about = ": ".join(filter(None, (row.item.agent, row.item.title)))
            yield kind(row.item.id, row.since, about)
