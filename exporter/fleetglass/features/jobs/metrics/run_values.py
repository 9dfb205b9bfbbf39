"""Values for the metrics of runs, agents and logs."""

from collections.abc import Iterator

from fleetglass.core.ledger.totals import StoredCounter
from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Sample
from fleetglass.features.jobs.metrics import runs as metrics
from fleetglass.features.jobs.records.runs import Outcome, Run, RunCounts
from fleetglass.features.jobs.rules.log_files import logs
from fleetglass.features.jobs.rules.standings import AgentStanding, standings


def samples(view: View) -> Iterator[Sample]:
    agents = standings(view)

    def is_shown(counter: StoredCounter[RunCounts]) -> bool:
        agent, *_ = counter.labels
        return counter.gained.runs > counter.lost.runs and agent in agents

    yield from metrics.MEASURES.samples(view.ledger.sums, is_shown)
    for name, standing in agents.items():
        yield from _agent(name, standing)
    newest, large = logs(view)
    for log in newest:
        yield metrics.LOG_SIZE, (log.name,), log.size
        yield metrics.LOG_MODIFIED, (log.name,), log.modified / SECOND
    for log in large:
        yield metrics.LARGE_LOG, (log.name,), log.size


def _agent(name: str, standing: AgentStanding) -> Iterator[Sample]:
    spec, health, labels = standing.spec, standing.health, (name,)
    yield metrics.AGENT_INFO, (name, standing.job, spec.cli_name, spec.description), 1
    yield metrics.AGENT_RUNNING, labels, len(standing.running)
    # Of a job's overlapping runs, the earliest comes last and stands.
    for run in sorted(standing.running, key=lambda run: -run.since):
        yield metrics.JOB_RUNNING_SINCE, (name, run.job), run.since / SECOND
    if health.score is not None:
        yield metrics.AGENT_SCORE, labels, health.score
    if health.trend is not None:
        yield metrics.AGENT_TREND, labels, health.trend
    if last := health.last:
        yield metrics.AGENT_LAST_RUN, (name, last.outcome), last.at / SECOND
        if last.duration is not None:
            yield metrics.AGENT_LAST_DURATION, labels, last.duration / SECOND
    if standing.timed:
        yield metrics.AGENT_MEAN_DURATION, labels, standing.millis / standing.timed / SECOND
    for percentile, duration in health.percentiles_today.items():
        yield metrics.AGENT_TODAY_DURATION, (name, str(percentile)), duration / SECOND
    if health.success_rate_today is not None:
        yield metrics.AGENT_TODAY_SUCCESS, labels, health.success_rate_today


def _run_amounts(run: Run) -> list[Sample]:
    found = metrics.MEASURES.amounts(run)
    if run.agent and run.outcome is Outcome.FAILED:
        for cause in run.causes or ["unclassified"]:
            found.append((metrics.FAILURE_CAUSES_AMOUNT, (run.agent, cause), 1))
    return found


AMOUNTS = {Run: _run_amounts}
