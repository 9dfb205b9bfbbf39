"""Intake for coding sessions: each record's job and price, and the remainders that follow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.records import Found
from fleetglass.core.ledger.store import Store
from fleetglass.core.privacy.redaction import redact_name
from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import QUARTER, RETENTION, SECOND, Millis
from fleetglass.core.settings import Settings
from fleetglass.features.coding.intake.attribution import Attribution
from fleetglass.features.coding.intake.projects import Projects
from fleetglass.features.coding.ledger import usage
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.ledger.steps import StepLog
from fleetglass.features.coding.ledger.usage import Spending, SpendKey
from fleetglass.features.coding.records.activity import AnyActivity, Basis, ModelCall, Product
from fleetglass.features.coding.records.activity.model_calls import UNTRANSCRIBED
from fleetglass.features.coding.records.sessions import (
    Alias,
    Checkout,
    ClientTotal,
    Launch,
    RunnerReport,
    SessionNote,
    Title,
    Workplace,
)
from fleetglass.features.coding.records.usage import Spend
from fleetglass.features.coding.rules import reconciliation
from fleetglass.features.coding.rules.prices import Prices
from fleetglass.features.coding.rules.reconciliation import Itemised

# Each step decodes the pages of the outbox that hold its sessions' first calls, which may be all.
SESSIONS_AT_ONCE = 4000
# The parent of a copy whose original's records have been pruned.
FORGOTTEN = "?"
# The notes that change no remainder of their own session.
_NO_SUMS = Launch | Checkout | Alias


class Accounts:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._ledger = ledger
        self._sessions, self._spending = ledger.part(Sessions), ledger.part(Spending)
        self.prices = Prices(settings.prices, ledger)
        self._projects = Projects(ledger)
        self._edition: Store[str] = ledger.store("price_edition", str)
        # For each fork and copy, the session that it came from.
        self._parents: Store[str] = ledger.store("session_parents", str)
        # The reverse of that, made afresh for each step of reconciling.
        self._children = defaultdict[str, list[str]](list)

    def note(self, notes: Sequence[SessionNote]) -> None:
        sessions = self._sessions
        # Before any is placed: only these can have records that were booked without these notes.
        earlier = sessions.known({note.session for note in notes})
        placed = self._projects.place([note for note in notes if isinstance(note, Workplace)])
        if titles := [note for note in notes if isinstance(note, Title)]:
            sessions.entitle(titles)
            self._ledger.part(StepLog).mark(title.session for title in titles)
        notes = [note for note in notes if not isinstance(note, Workplace | Title)]
        for note in notes:
            if isinstance(note, ClientTotal):
                note.models = {redact_name(model): used for model, used in note.models.items()}
        sessions.mark_misbooked(dict.fromkeys(placed & earlier, 0))
        for note in notes:
            if isinstance(note, Launch) and note.session in earlier:
                since = 0 if note.project else (note.at or 0) - SECOND
                sessions.mark_misbooked({note.session: since})
            elif isinstance(note, Checkout) and note.is_late and note.session in earlier:
                sessions.mark_misbooked({note.session: note.at or 0})
        sessions.add(notes)
        self._follow({note.session: note for note in notes if isinstance(note, Alias)})
        self._mark({note.session for note in notes if not isinstance(note, _NO_SUMS)})

    def _follow(self, aliases: dict[str, Alias]) -> None:
        if booked := self._sessions.received(aliases) if aliases else ():
            from fleetglass.features.coding.intake.telemetry.aliases import move_requests

            move_requests(self._ledger, {name: aliases[name] for name in booked})

    def prepare(self, activities: Sequence[AnyActivity | Product]) -> None:
        """Give each its price, its project and, if it was started under a span, its job."""
        calls = [call for call in activities if isinstance(call, ModelCall)]
        for call in calls:
            self.prices.priced(call)
        known = Attribution(self._ledger, {activity.session for activity in activities})
        known.give_to(activities)
        if known.notes:
            itemised = {call.session for call in calls if call.basis is Basis.ITEMISED}
            self._mark(itemised.intersection(known.notes))

    def reconcile(self) -> list[ModelCall] | None:
        """The remainders and reported usage of some marked sessions; None if none is marked."""
        sessions = self._sessions.take_marked(SESSIONS_AT_ONCE)
        if not sessions:
            return None
        notes = self._sessions.notes(sessions)
        self._children.clear()
        for child, parent in self._parents.items():
            self._children[parent].append(child)
        # Together, because one at a time each would decode a page of the outbox.
        totals = (note for own in notes.values() for note in own if isinstance(note, ClientTotal))
        firsts = self._ledger.records.find(total.first_call for total in totals)
        calls = [call for pair in notes.items() for call in self._unitemised(*pair, firsts)]
        known = self._ledger.records.find(call.key for call in calls)
        self._correct_pruned([call for call in calls if known.get(call.key, call) is None])
        return [call for call in calls if call.stated or any(call.usage) or call.key in known]

    def reprice(self, now: Millis) -> None:
        """Correct what was booked at other prices, or at none."""
        ledger, prices = self._ledger, self.prices
        if self._edition.get("") == (edition := prices.edition):
            return
        with ledger.db.transaction():
            prices.forget()
            if self._edition:
                mispriced = ledger.records.select(self._is_mispriced)
                ledger.records.revise((call.key for call in mispriced), self._repriced)
                self._reprice_totals(before=now - RETENTION + QUARTER)
                self._sessions.mark_all()
            self._edition.put({"": edition})

    def _mark(self, sessions: set[str]) -> None:
        """A fork's remainder depends on its parent's totals, and a parent's on its copies."""
        related = [pair for pair in self._parents.items() if not sessions.isdisjoint(pair)]
        self._sessions.mark(sessions.union(*related))

    def _unitemised(
        self, session: str, notes: list[SessionNote], firsts: Found
    ) -> Iterator[ModelCall]:
        itemised = self._itemised(session)
        totals = [note for note in notes if isinstance(note, ClientTotal)]
        reports = [note for note in notes if isinstance(note, RunnerReport)]
        yield from reconciliation.reported(reports, transcribed=bool(itemised or totals))
        start = None
        if totals and (parent := self._parent(totals[0], itemised, firsts)):
            theirs = self._totals(parent)
            shared = reconciliation.shared_segments(theirs, totals)
            totals = [total for total in totals if total.segment not in shared]
            itemised = [row for row in itemised if row.segment not in shared]
            # Without knowing what it took over, a remainder could be its parent's spend again.
            if not (totals and (start := reconciliation.inherited(theirs, totals[0]))):
                return
        # Where the copy was read first, it is the original that has the subagents' files.
        for copy in self._children.get(session, ()):
            shared = reconciliation.shared_segments(totals, self._totals(copy))
            itemised += [row for row in self._itemised(copy) if row.segment in shared]
        yield from reconciliation.remainders(totals, start, itemised, self.prices.is_list_price)

    def _itemised(self, session: str) -> list[Itemised]:
        spent = self._spending.by(["segment", "model"], session=session)
        rows = [Itemised(segment, model, spend) for (segment, model), spend in spent.items()]
        return [row for row in rows if row.segment != UNTRANSCRIBED and row.spend.requests]

    def _totals(self, session: str) -> list[ClientTotal]:
        notes = self._sessions.notes([session]).get(session, [])
        return [note for note in notes if isinstance(note, ClientTotal)]

    def _parent(self, total: ClientTotal, itemised: list[Itemised], firsts: Found) -> str:
        """The session that this one was forked or copied from."""
        if total.session in self._parents:
            return self._parents[total.session]
        parent = total.forked_from
        if total.first_call in firsts and not parent:
            if isinstance(first := firsts[total.first_call], ModelCall):
                parent = first.session if first.session != total.session else ""
            elif not any(row.segment <= total.segment for row in itemised):
                parent = FORGOTTEN
        if parent:
            self._parents.put({total.session: parent})
            self._children[parent].append(total.session)
            self._sessions.mark([parent])
        return parent

    def _correct_pruned(self, calls: list[ModelCall]) -> None:
        """A remainder whose record has been pruned is corrected in the totals alone."""
        calls = [call for call in calls if call.basis is Basis.REMAINDER]
        self.prepare(calls)
        for call in (call for call in calls if call.cost is not None):
            spent = self._spending.by(["segment", "model"], session=call.session)
            booked = spent.get((call.segment, call.model), Spend()).remainder
            if more := (call.cost or 0) - booked:
                step = SpendKey.of(call), Spend(cost=more, remainder=more)
                usage.correct(self._ledger, [step])

    def _repriced(self, call: Record) -> Record:
        assert isinstance(call, ModelCall)
        return self.prices.priced(replace(call))

    def _is_mispriced(self, record: Record) -> bool:
        return isinstance(record, ModelCall) and self._repriced(record) != record

    def _reprice_totals(self, before: Millis) -> None:
        """Usage whose records have been pruned is priced from its totals."""
        steps = []
        for row, spend in self._spending.rows(until=before).items():
            at = row.quarter * QUARTER
            found = self.prices.of(row.model, row.mode, row.band, at, spend.usage)
            if not found or (row.segment == UNTRANSCRIBED and not spend.unpriced):
                continue
            cost, saved = found
            more = cost - (spend.cost - spend.remainder)
            # Each request was rounded on its own.
            if abs(more) > spend.requests or spend.unpriced:
                step = Spend(cost=more, unpriced=-spend.unpriced, saved=saved - spend.saved)
                steps.append((row, step))
        usage.correct(self._ledger, steps)
