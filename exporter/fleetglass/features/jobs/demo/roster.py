"""The demo's agents: what each does, when, for how long and how well."""

from collections.abc import Callable
from typing import NamedTuple

from fleetglass.core.records.clock import DAY, HOUR, Millis
from fleetglass.features.jobs.demo import failures as f


class Health(NamedTuple):
    """Both are functions of a run's age in days when the demo is written."""

    failure_rate: Callable[[float], float]
    slowdown: Callable[[float], float] = lambda age: 1


def _lately(age: float) -> float:
    """Zero until ten days ago, then rising to one."""
    return max(0, 1 - age / 10)


SOLID = Health(lambda age: 0.004)
HEALTHY = Health(lambda age: 0.025)
FLAKY = Health(lambda age: 0.2)
DEGRADING = Health(lambda age: 0.02 + 0.65 * _lately(age), lambda age: 1 + 1.5 * _lately(age))
RECOVERING = Health(lambda age: 0.7 if 3 < age < 11 else 0.01)


class Job(NamedTuple):
    id: str
    # Empty for a job that events start, which is in no schedule.
    cron: str
    # The median duration, and the standard deviation of its logarithm.
    seconds: float
    spread: float
    # Shorter than the time between slots, so that a job's runs never overlap.
    timeout: int
    enabled: bool = True


class Agent(NamedTuple):
    name: str
    description: str
    jobs: tuple[Job, ...]
    health: Health
    failures: tuple[f.Failure, ...]
    # Its output, one step to a line. {few}, {many} and {ticket} become numbers.
    steps: str


AGENTS = (
    Agent(
        "uptime-probe",
        "Checks the public endpoints and their certificates.",
        (Job("uptime-probe", "*/30 * * * *", 6, 0.25, 60),),
        SOLID,
        (f.TIMEOUT,),
        "probing 14 endpoints\nslowest reply {many} ms\nall certificates valid for 30 days",
    ),
    Agent(
        "inbox-triage",
        "Labels new support tickets and drafts first replies.",
        (Job("inbox-triage", "10 * * * *", 48, 0.45, 600),),
        HEALTHY,
        (f.RATE_LIMIT, f.MCP_CLOSED),
        "fetching new tickets\nlabelled {few} tickets\ndrafted a reply to #{ticket}\ninbox clear",
    ),
    Agent(
        "data-sync",
        "Copies the day's orders into the warehouse.",
        (Job("data-sync", "20 * * * *", 140, 0.3, 900),),
        DEGRADING,
        (f.SLOW_STEP, f.SLOW_STEP, f.SLOW_STEP, f.TIMEOUT, f.OUT_OF_MEMORY),
        "reading the cursor\n{few} partitions changed\ncopied {many} orders\n"
        "copied {many} refunds\nrow counts match\ncursor saved",
    ),
    Agent(
        "news-digest",
        "Summarises release feeds and advisories.",
        (Job("news-digest", "40 */2 * * *", 75, 0.6, 600),),
        FLAKY,
        (f.RATE_LIMIT, f.RATE_LIMIT, f.MCP_CLOSED, f.UNEXPLAINED),
        "polling 32 feeds\n{many} entries, {few} of them new\nsummarising\ndigest posted",
    ),
    Agent(
        "cost-watch",
        "Compares cloud spend with the budget.",
        (Job("cost-watch", "5 */3 * * *", 32, 0.2, 300),),
        RECOVERING,
        (f.EXPIRED_TOKEN,),
        "querying spend by service\nspend so far today ${many}\nwithin budget",
    ),
    Agent(
        "test-gardener",
        "Reruns unstable tests and proposes fixes.",
        (Job("test-gardener", "50 */4 * * *", 620, 0.4, 3000),),
        HEALTHY,
        (f.TIMEOUT, f.OUT_OF_MEMORY),
        "checking out main\ncollected {many} tests\nfirst pass done\nrerunning {few} unstable\n"
        "bisecting\nopened pull request #{ticket}",
    ),
    Agent(
        "dependency-audit",
        "Looks for vulnerable and outdated dependencies.",
        (Job("dependency-audit", "15 1,7,13,19 * * *", 95, 0.25, 900),),
        HEALTHY,
        (f.NO_MODULE,),
        "reading lock files\nchecked {many} packages\n{few} can be upgraded\nreport written",
    ),
    Agent(
        "doc-writer",
        "Brings the manual in line with merged changes.",
        (Job("doc-writer-daily", "30 6 * * *", 410, 0.35, 1800),),
        HEALTHY,
        (f.NO_FILE, f.NO_COMMAND),
        "reading {few} merged changes\nrewriting {few} pages\nchecked {many} links\nsite built",
    ),
    Agent(
        "status-report",
        "Writes the team's morning and evening summaries.",
        (
            Job("status-report-morning", "45 8 * * 1-5", 110, 0.3, 900),
            Job("status-report-evening", "45 17 * * 1-5", 150, 0.3, 900),
            Job("status-report-weekly", "0 16 * * 5", 380, 0.2, 1800),
        ),
        HEALTHY,
        (f.EXCEPTION,),
        "collecting {many} events\ngrouping by team\nwriting the summary\nsummary posted",
    ),
    Agent(
        "pr-reviewer",
        "Reviews each pull request when it is pushed.",
        (Job("pr-reviewer", "", 34, 0.4, 600),),
        HEALTHY,
        (f.RATE_LIMIT, f.MCP_CLOSED),
        "reviewing pull request #{ticket}\nreading {few} changed files\n{many} lines in the diff\n"
        "searching for callers\nrunning the linter\nrunning the affected tests\n"
        "checking the changelog\nwriting {few} comments\nreview posted",
    ),
    Agent(
        "alert-responder",
        "Gathers context for each new alert.",
        (Job("alert-responder", "", 15, 0.35, 300),),
        HEALTHY,
        (f.MCP_CLOSED, f.EXCEPTION),
        "picked up alert #{ticket}\nquerying {few} dashboards\nread {many} log lines\n"
        "comparing with the last deploy\nmatching runbooks\nnote added to the alert",
    ),
    Agent(
        "release-notes",
        "Drafts release notes from merged changes.",
        (Job("release-notes-weekly", "0 15 * * 4", 200, 0.3, 1800, enabled=False),),
        HEALTHY,
        (f.UNEXPLAINED,),
        "reading {many} commits\ndraft written",
    ),
)


class Incident(NamedTuple):
    """A job's last slot before this age goes wrong whatever the seed, so each kind is on show."""

    job: str
    age: Millis
    failure: f.Failure


INCIDENTS = (
    Incident("data-sync", HOUR // 3, f.SLOW_STEP),
    Incident("data-sync", 3 * HOUR, f.TIMEOUT),
    Incident("data-sync", 7 * HOUR, f.OUT_OF_MEMORY),
    Incident("news-digest", HOUR, f.RATE_LIMIT),
    Incident("inbox-triage", 2 * HOUR, f.MCP_CLOSED),
    Incident("inbox-triage", 5 * HOUR, f.SKIP),
    Incident("dependency-audit", 8 * HOUR, f.NO_MODULE),
    Incident("status-report-evening", 2 * DAY, f.EXCEPTION),
    Incident("cost-watch", 3 * DAY, f.EXPIRED_TOKEN),
    Incident("doc-writer-daily", 9 * DAY, f.NO_COMMAND),
    Incident("doc-writer-daily", 17 * DAY, f.NO_FILE),
)
