"""From a source's batch to the ledger: diagnosed, redacted, given its agent, and committed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from fleetglass.fleet import linking, roster
from fleetglass.fleet.diagnosis import diagnose
from fleetglass.ledger.ledger import Ledger
from fleetglass.ledger.outbox import PAGE_ENTRIES
from fleetglass.pipeline.accounts import Accounts
from fleetglass.pipeline.attribution import Attribution, rebook
from fleetglass.pipeline.copies import note_copies
from fleetglass.pipeline.upgrade import upgrade
from fleetglass.records.agents import Agent
from fleetglass.records.clock import RETENTION, SECOND, Millis
from fleetglass.records.coding import Activity, AnyActivity, Ending, ToolCall, Turn
from fleetglass.records.content import Level
from fleetglass.records.flaws import Flaw
from fleetglass.records.kinds import AnyRecord, Change
from fleetglass.records.live import AgentEvent, Departure, Presence
from fleetglass.records.prompt_echoes import text_without_echoes
from fleetglass.records.runs import LOG_LEAD, LogLine, Outcome, Run
from fleetglass.records.sessions import SessionNote
from fleetglass.records.work import FinishedWork
from fleetglass.settings import Settings
from fleetglass.signals.cleaning import clean, redact_lines
from fleetglass.signals.redaction import redact, redact_name
from fleetglass.sources.base import Batch
from fleetglass.sources.transcripts.thread import RESPONSE_SETTLES
from fleetglass.sources.work_fields import is_counted

# A record may be written while its source is being read, and so be a little newer than `now`.
CLOCK_TOLERANCE = SECOND // 2


class Intake:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings = settings
        self._ledger = ledger
        self._accounts = Accounts(settings, ledger)
        # The `after` of each batch whose session notes are still to be reconciled.
        self._noted_after: set[Millis] = set()
        # When sessions ended, until all sources have been read since.
        self._ended: dict[str, Millis] = {}

    def commit(
        self, source: str, batch: Batch[Any], after: Millis, now: Millis, last_read: Millis = 0
    ) -> list[Flaw]:
        """Store a batch with its positions, all or nothing. Returns the flaws that are new.

        The source did not hold it until `after`. So whatever its dates, it is not history to a
        destination that was there by then. Sessions that were over long before `last_read` are
        copies.
        """
        ledger, level = self._ledger, self._settings.content
        lines: list[LogLine] = []
        notes: list[SessionNote] = []
        records: list[AnyRecord] = []
        events: list[AgentEvent | Presence] = []
        for record in batch.records:
            # First, because these come by the hundred thousand.
            if isinstance(record, Activity):
                records.append(record)
            elif isinstance(record, LogLine):
                lines.append(record)
            elif isinstance(record, SessionNote):
                notes.append(record)
            elif isinstance(record, FinishedWork) and not is_counted(record.agent, self._settings):
                continue
            elif isinstance(record, Run) and record.outcome is Outcome.FAILED:
                records.append(self._diagnosed(record, batch))
            else:
                records.append(record)
                if isinstance(record, AgentEvent):
                    events.append(record)
                if isinstance(record, Departure) and record.is_lead:
                    self._ended[record.session] = record.at or now
        clean(chain(records, notes, filter(None, batch.facts.values())), level)
        due = now + CLOCK_TOLERANCE
        with ledger.db.transaction():
            if last_read:
                note_copies(ledger.sessions, chain(records, notes), last_read)
            if notes:
                self._accounts.note(notes)
                self._noted_after.add(after)
            if agents := [*events, *(f for f in batch.facts.values() if isinstance(f, Presence))]:
                Attribution(ledger, {agent.session for agent in agents}).name(agents)
            changed = ledger.facts(source).put(batch.facts).values()
            ledger.declared.put({fact.name: True for fact in changed if isinstance(fact, Agent)})
            if future := [record for record in records if (record.at or 0) > due]:
                ledger.records.postpone(future)
                records = [record for record in records if (record.at or 0) <= due]
            self._book(records, after, now)
            if lines and level.allows(Level.LOGS):
                self._book(self._prepared(lines, now), after, now)
            ledger.positions(source).put(batch.positions)
        return [fact for fact in changed if isinstance(fact, Flaw)]

    def correct(self, now: Millis) -> None:
        """Put right what was booked at other prices, or by an earlier release."""
        self._accounts.reprice(now)
        upgrade(self._settings, self._ledger, self._accounts.prices, now)

    def follow_up(self, now: Millis) -> bool:
        """Do some of what waits for the clock or for all sources to be read. False if none."""
        records = self._ledger.records
        with self._ledger.db.transaction():
            if self._ended:
                last = min(max(self._ended.values()), now)
                records.hasten(last + RESPONSE_SETTLES, self._is_over)
                self._ended.clear()
            if rebook(self._ledger, now):
                return True
            due: Sequence[AnyRecord] | None
            due = records.take_due(now, PAGE_ENTRIES) or self._accounts.reconcile()
            if due is None:
                self._noted_after.clear()
                return records.settle_due(now)
            self._book(due, min(self._noted_after, default=0), now)
        return True

    def reassign(self) -> None:
        """Move the runs whose job now has another agent, or none."""
        ledger, moves = self._ledger, defaultdict[tuple[str, str], list[str]](list)
        for job, was in ledger.owners.items():
            if (agent := roster.owner(job, ledger.declared, self._settings)) != was:
                moves[was, agent].append(job)
        for (was, agent), jobs in moves.items():
            keys = ledger.runs.keys(was, jobs)
            # One transaction, so that no run is left behind under an owner that is forgotten.
            with ledger.db.transaction():
                ledger.records.revise(keys, partial(replace, agent=agent))
                ledger.owners.put(dict.fromkeys(jobs, agent))

    def _is_over(self, activity: Activity) -> bool:
        """Whether it finished before its session did, so that no more will be said about it."""
        lost = isinstance(activity, Turn | ToolCall) and activity.settled().ending is Ending.LOST
        return not lost and activity.ended <= self._ended.get(activity.session, 0)

    def _diagnosed(self, record: Run, batch: Batch[Any]) -> Run:
        output = ""
        # A log that cannot be read must not cost the run. Its own source reports it.
        with suppress(OSError):
            output = batch.output_of(record) if batch.output_of else ""
        if not self._settings.content.allows(Level.FULL):
            output = text_without_echoes(output)
        # Redacted before it is cut down, because half a secret is not recognised.
        return diagnose(record, output and redact(output), self._settings.extra_hints)

    def _prepared(self, lines: list[LogLine], now: Millis) -> list[LogLine]:
        lines = [line for line in lines if (line.at or now) >= now - RETENTION]
        redact_lines(lines)
        unlinked = defaultdict(list)
        for line in lines:
            line.log, line.job = redact_name(line.log), redact_name(line.job)
            if not line.trace_id:
                unlinked[line.log].append(line)
        for log, own in unlinked.items():
            times = [line.at or now for line in own]
            runs = self._ledger.runs.logged_in(log, min(times), max(times) + LOG_LEAD)
            for line, at in zip(own, times, strict=True) if runs else ():
                if run := linking.writer(at, runs):
                    line.job, line.trace_id, line.span_id = run.job, run.trace_id, run.span_id
        owners = {job: self._owner(job) for job in {line.job for line in lines}}
        for line in lines:
            line.agent = owners[line.job]
        return [line for line in lines if line.agent]

    def _owner(self, job: str) -> str:
        if job in self._ledger.owners:
            return self._ledger.owners[job]
        return roster.owner(job, self._ledger.declared, self._settings)

    def _book(self, records: Sequence[AnyRecord], after: Millis, now: Millis) -> None:
        if not records:
            return
        if activities := [record for record in records if isinstance(record, AnyActivity)]:
            self._accounts.prepare(activities)
        ledger, runs = self._ledger, [record for record in records if isinstance(record, Run)]
        owners = {job: self._owner(job) for job in dict.fromkeys(run.job for run in runs)}
        ledger.owners.put(owners)
        for run in runs:
            run.agent = owners[run.job]
        if after >= now:
            # A clock that is set back must not turn what is live into history.
            after = max([now, *(delivery.since for delivery in ledger.deliveries.values())])
        # Between `after` and now. `min` and `max` would take three times as long.
        latest, oldest = max(now, after), now - RETENTION
        ends = [record.end or now for record in records]
        moments = [after if end < after else end if end < latest else latest for end in ends]
        skipped = Counter(
            "too_old" if change.new.at else "no_time"
            for change in ledger.records.add(list(map(Change, moments, records)), oldest)
            if (change.new.at or 0) < oldest and not change.old
        )
        ledger.skipped.put({why: ledger.skipped.get(why, 0) + n for why, n in skipped.items()})
