"""Attributing a session's records: their project, job, trace and segment, and which are copies."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import QUARTER, RETENTION, SECOND, Millis
from fleetglass.features.coding import clients
from fleetglass.features.coding.ledger import usage
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.ledger.usage import Spending, SpendKey
from fleetglass.features.coding.records.activity import (
    Activity,
    AnyActivity,
    ModelCall,
    Product,
    ToolCall,
    Turn,
)
from fleetglass.features.coding.records.activity.model_calls import RECEIVED
from fleetglass.features.coding.records.events import AgentEvent, AgentMessage, Departure
from fleetglass.features.coding.records.live import Presence
from fleetglass.features.coding.records.sessions import (
    LAUNCH_LEAD,
    Checkout,
    Launch,
    Resumption,
    SessionNote,
)
from fleetglass.features.coding.records.usage import NO_USAGE

Note = TypeVar("Note", Launch, Resumption)

_COUNTING_SECONDS = {client.name for client in clients.ALL if client.counts_seconds}


class Attribution:
    """What the ledger knows of some sessions."""

    def __init__(self, ledger: Ledger, sessions: Collection[str]) -> None:
        # All but the checkouts, which bear on no total and are kept by session and agent.
        self.notes: dict[str, list[SessionNote]] = {}
        self._checkouts: dict[tuple[str, str], list[Checkout]] = {}
        for note in chain.from_iterable(ledger.part(Sessions).notes(sessions).values()):
            if isinstance(note, Checkout):
                self._checkouts.setdefault((note.session, note.actor), []).append(note)
            else:
                self.notes.setdefault(note.session, []).append(note)
        self._projects = ledger.part(Sessions).projects(sessions)
        self._copies = ledger.part(Sessions).copies(sessions)
        self._launches, self._resumptions = self._notes_of(Launch), self._notes_of(Resumption)

    def _notes_of(self, kind: type[Note]) -> dict[str, list[Note]]:
        return {
            session: found
            for session, own in self.notes.items()
            if (found := [note for note in own if isinstance(note, kind)])
        }

    def give_to(self, activities: Sequence[AnyActivity | Product]) -> None:
        projects, copies, launches = self._projects, self._copies, self._launches
        for activity in activities:
            if project := projects.get(activity.session):
                activity.project, _, activity.repository = project
        for activity in activities if copies else ():
            activity.copied = activity.ended <= copies.get(activity.session, 0)
        for activity in activities if launches else ():
            if own := launches.get(activity.session):
                _launch(activity, own)
        for activity in activities if self._checkouts else ():
            if isinstance(activity, ToolCall):
                continue
            if isinstance(activity, Turn) or not activity.branch:
                activity.branch = self._branch_of(activity)
        for activity in activities if self._resumptions else ():
            if isinstance(activity, ModelCall) and activity.is_received:
                activity.segment = RECEIVED - self._segment_of(activity)

    def _branch_of(self, activity: Turn | ModelCall | Product) -> str:
        """A subagent that names no branch is on its lead's."""
        for actor in activity.actor, "":
            checkouts = self._checkouts.get((activity.session, actor), ())
            if index := bisect_right(checkouts, activity.at or 0, key=lambda each: each.at or 0):
                return checkouts[index - 1].branch
        return ""

    def _segment_of(self, call: ModelCall) -> int:
        notes = self._resumptions.get(call.session, ())
        return max((note.segment for note in notes if (note.at or 0) <= call.sent), default=0)

    def name(self, others: Iterable[AgentEvent | Presence]) -> None:
        for other in others:
            if project := self._projects.get(other.session):
                other.project = project.name

    def reattributed(self, record: Record) -> Record:
        """A booked record as it would be attributed now. A copy stays one."""
        record = replace(record)
        if isinstance(record, AnyActivity | Product):
            copied = record.copied
            if any(record.job == launch.job for launch in self._launches.get(record.session, ())):
                record.job = ""
            self.give_to([record])
            record.copied = copied
        elif isinstance(record, AgentEvent):
            self.name([record])
        return record


def rebook(ledger: Ledger, now: Millis) -> bool:
    """Move what was booked before its project or job was known. False if there is none."""
    if not (since := ledger.part(Sessions).take_misbooked()):
        return False
    known = Attribution(ledger, since)

    def is_misbooked(record: Record) -> bool:
        if not (
            isinstance(record, Activity | Departure | AgentMessage) and record.session in since
        ):
            return False
        # A turn that has been sent adds to no total.
        return (
            not (isinstance(record, Turn) and record.ready) and known.reattributed(record) != record
        )

    misbooked = ledger.records.select(is_misbooked, min(since.values()))
    ledger.records.revise((record.key for record in misbooked), known.reattributed)
    steps = []
    for session in since:
        for bucket, spend in ledger.part(Spending).rows(session=session).items():
            if (moved := _moved(bucket, known, now)) != bucket:
                steps += [(bucket, -spend), (moved, spend)]
    usage.correct(ledger, steps)
    return True


def _moved(bucket: SpendKey, known: Attribution, now: Millis) -> SpendKey:
    """Where the rest of a row of totals belongs, which is the usage whose records are pruned."""
    end = (bucket.quarter + 1) * QUARTER - 1
    call = ModelCall(
        key=0,
        at=end,
        ended=end,
        client=bucket.client,
        session=bucket.session,
        project=bucket.project,
        repository=bucket.repository,
        job=bucket.job,
        actor="",
        trace_id=b"",
        parent=0,
        settles=0,
        model=bucket.model,
        usage=NO_USAGE,
    )
    known.give_to([call])
    # A row that still has records is right, and may hold usage from before the job began.
    job = bucket.job or (call.job if end < now - RETENTION else "")
    return bucket._replace(project=call.project, repository=call.repository, job=job)


def _launch(activity: AnyActivity | Product, launches: Sequence[Launch]) -> None:
    for claim in (launch for launch in launches if launch.project):
        activity.project, activity.job = claim.project, claim.job
    at = activity.at or 0
    if activity.client in _COUNTING_SECONDS:
        # It happened at some moment of that second. A job that began then has the best claim.
        starts = [each.at or 0 for each in launches if each.trace_id]
        at = max((start for start in starts if at < start < at + SECOND), default=at)
    else:
        at += LAUNCH_LEAD
    index = bisect_right(launches, at, key=lambda launch: launch.at or 0)
    if index and (launch := launches[index - 1]).trace_id:
        activity.job = activity.job or launch.job
        if not isinstance(activity, Product) and activity.span:
            # It came as a span, and has its place in its sender's trace.
            return
        activity.trace_id = launch.trace_id
        if isinstance(activity, Turn):
            activity.caller = launch.span_id
        elif isinstance(activity, ModelCall) and not activity.parent:
            activity.parent = int.from_bytes(launch.span_id, signed=True)
