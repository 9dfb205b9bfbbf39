"""An index of runs, for the questions that health, the schedule, alerts and log linking ask."""

from collections.abc import Collection, Iterable
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

from fleetglass.core.ledger.database import as_json
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import Place
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.clock import QUARTER, Millis
from fleetglass.core.records.kinds import Change
from fleetglass.features.jobs.records.runs import Outcome, Run, RunTiming

# Of a job: how many of its last runs are looked at for whether they started an agent.
COMPARED_RUNS = 40


class FailedRun(NamedTuple):
    number: str
    at: Millis
    agent: str
    job: str
    ended: Millis


class Success(NamedTuple):
    number: str
    at: Millis
    end: Millis


class RunIndex:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        self._outbox = ledger.outbox
        # The agent that each job's runs are booked to; empty for an excluded one.
        self.owners: Store[str] = ledger.store("owners", str)
        # Every agent ever declared: removing a spec does not take an agent's runs from it.
        self.declared: Store[bool] = ledger.store("declared", bool)
        # By job: the numbers of the last runs that started an agent, and when each did.
        self.with_agents: Store[dict[str, Millis]] = ledger.store("with_agents", dict[str, Millis])
        # By job. Finding a rare job's last run walks through all its agent's runs since.
        self._latest: dict[str, RunTiming | None] = {}
        ledger.db.on_rollback.append(self._latest.clear)

    def index(self, placed: Iterable[tuple[Place, Change]]) -> None:
        gone, rows = [], []
        for place, change in placed:
            run, old = change.new, change.old
            if isinstance(old, Run):
                gone.append((old.agent, old.at or 0, old.key))
            if isinstance(run, Run):
                self._latest.pop(run.job, None)
                about = run.job, run.duration, str(run.outcome), run.log, run.number, run.garden
                rows.append((run.agent, run.at or 0, run.key, place, *about))
        self._db.change_each("DELETE FROM runs WHERE agent = ? AND at = ? AND key = ?", gone)
        self._db.change_each("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def timings(self, agent: str, since: Millis = 0, limit: int = -1) -> list[RunTiming]:
        """An agent's runs, newest first. Those with no time come last, at zero."""
        rows = self._db.rows(
            "SELECT at, duration, outcome FROM runs WHERE agent = ? AND at >= ?"
            " ORDER BY at DESC, place DESC LIMIT ?",
            agent,
            since,
            limit,
        )
        return list(map(RunTiming._make, rows))

    def outcomes(self, agents: Collection[str], since: Millis) -> dict[Outcome, int]:
        """Some agents' runs by outcome, from a quarter of an hour on."""
        return dict(
            self._db.rows(
                "SELECT outcome, sum(runs) FROM run_totals WHERE agent IN"
                " (SELECT value FROM json_each(?)) AND quarter >= ? GROUP BY outcome",
                as_json(agents),
                since // QUARTER,
            )
        )

    def latest(self, agent: str, job: str) -> RunTiming | None:
        """The run of a job that started last."""
        if job not in self._latest:
            rows = self._db.rows(
                "SELECT at, duration, outcome FROM runs WHERE agent = ? AND job = ? AND at > 0"
                " ORDER BY at DESC, place DESC LIMIT 1",
                agent,
                job,
            )
            self._latest[job] = RunTiming._make(rows[0]) if rows else None
        return self._latest[job]

    def note_agents(self, started: Iterable[tuple[str, bytes, Millis]]) -> None:
        """Takes a job, the trace of its run, and a time. `record` names a run by its trace."""
        by_job: dict[str, dict[str, Millis]] = {}
        for job, trace_id, at in started:
            if job not in by_job:
                by_job[job] = dict(self.with_agents.get(job, {}))
            by_job[job].setdefault(trace_id.hex(), at)
        for job, runs in by_job.items():
            self.with_agents.put({job: dict(nlargest(COMPARED_RUNS, runs.items(), itemgetter(1)))})

    def successes(self, job: str) -> list[Success]:
        """Among a job's last runs, newest first."""
        rows = self._db.rows(
            "SELECT number, at, at + coalesce(duration, 0), outcome FROM runs WHERE agent = ?"
            " AND agent != '' AND job = ? AND outcome != 'skipped' ORDER BY at DESC LIMIT ?",
            self.owners.get(job, ""),
            job,
            COMPARED_RUNS,
        )
        return [Success(*run) for *run, outcome in rows if outcome == Outcome.SUCCESS]

    def failures(self, after: Millis) -> list[FailedRun]:
        """The failed runs that started after a time, newest first. Gardens report their own."""
        rows = self._db.rows(
            "SELECT number, at, agent, job, at + coalesce(duration, 0) FROM runs"
            " WHERE outcome = 'failed' AND at > ? AND garden = '' ORDER BY at DESC, place DESC",
            max(after, 0),
        )
        return [failure for failure in map(FailedRun._make, rows) if failure.agent]

    def known(self, numbers: Iterable[str]) -> set[str]:
        """Those of some numbers that a run has."""
        query = "SELECT number FROM runs WHERE number IN (SELECT value FROM json_each(?))"
        return {number for (number,) in self._db.rows(query, as_json(numbers))}

    def any_between(self, agents: Collection[str], first: Millis, last: Millis) -> bool:
        """Whether a run of one of some agents started in a period."""
        query = (
            "SELECT 1 FROM runs WHERE agent IN (SELECT value FROM json_each(?))"
            " AND at BETWEEN ? AND ? LIMIT 1"
        )
        return bool(self._db.rows(query, as_json(agents), first, last))

    def logged_in(self, log: str, first: Millis, last: Millis) -> list[Run]:
        """The runs that name a log, from the latest to start by `first` to those by `last`."""
        rows = self._db.rows(
            "SELECT place FROM runs WHERE log != '' AND log = ?1 AND at <= ?3 AND at >= coalesce("
            " (SELECT max(at) FROM runs WHERE log != '' AND log = ?1 AND at <= ?2), 1) ORDER BY at",
            log,
            first,
            last,
        )
        return [change.new for (place,) in rows if (change := self._outbox.entry(place))]

    def keys(self, agent: str, jobs: Collection[str]) -> list[int]:
        """The runs of some jobs that are booked to an agent, in the order they arrived."""
        rows = self._db.rows(
            "SELECT key FROM runs WHERE agent = ? AND job IN (SELECT value FROM json_each(?))"
            " ORDER BY place",
            agent,
            as_json(jobs),
        )
        return [key for (key,) in rows]

    def prune(self, before: Millis) -> None:
        self._db.change("DELETE FROM runs WHERE at BETWEEN 1 AND ?", before - 1)


INDEX = RunIndex
