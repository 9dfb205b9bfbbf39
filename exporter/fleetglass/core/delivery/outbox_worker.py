"""Carrying the outbox to one destination. A position moves only on an answer for good."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.errand import BUSY, Errand, Rest, reason
from fleetglass.core.delivery.pace import Pace
from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.resend_guard import ResendGuard
from fleetglass.core.delivery.sender import Parcel, Sender
from fleetglass.core.ledger.deliveries import Held, Lane
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import PAGE_ENTRIES, Period, Place
from fleetglass.core.records.clock import RETENTION, Millis

MAX_ENTRIES = PAGE_ENTRIES
# With more entries than this set aside, it is the backend that is broken, and we wait.
MAX_HELD = 50
# A backend that fails on one entry this often, and takes others in between, will never take it.
MAX_STRIKES = 3


class Courier(Errand):
    """A request that is too large or refused is halved, until the entry at fault stands alone."""

    def __init__(self, route: Route, ledger: Ledger, sender: Sender, guard: ResendGuard) -> None:
        super().__init__(route, ledger)
        self._sender = sender
        self._guard = guard
        # The places that were left out on the way to the latest parcel.
        self._repeats: list[Place] = []
        self._size = MAX_ENTRIES
        self._doubted: Place | None = None
        # A lane that is stuck must not hold up the others.
        self._stuck: dict[Lane, Pace] = defaultdict(Pace)

    @property
    def error(self) -> str:
        return next((pace.error for pace in (self.pace, *self._stuck.values()) if pace.error), "")

    def _work(self, now: Millis) -> Rest:
        if self._guard.log_is_behind:
            self.note(last_batch=self._guard.next_number(now))
            self._guard.refill()
        waiting = []
        for lane in Lane:
            if self._stuck[lane].seconds_left:
                waiting.append(self._stuck[lane])
            elif parcel := self._next_held() if lane is Lane.HELD else self._next(lane, now):
                self._carry(parcel, now)
                return BUSY
            else:
                self._stuck[lane].reset()
        self.pace.reset()
        seconds = min((pace.seconds_left for pace in waiting), default=None)
        return Rest(seconds, settled=all(pace.hopeless for pace in waiting))

    def _next(self, lane: Lane, now: Millis) -> Parcel | None:
        if lane not in (lanes := self.account.lanes()):
            return None
        outbox, (streams, start, period) = self.ledger.outbox, lanes[lane]
        end, picked = outbox.end(), list[tuple[Place, Any]]()
        period = Period(max(period.start, now - RETENTION), period.stop)
        self._repeats = []
        for page in outbox.pages(streams, start, period):
            fresh, repeats = self._guard.split(page)
            picked += fresh
            self._repeats += repeats
            if len(picked) >= self._size:
                break
        if picked:
            return Parcel(lane, *zip(*picked[: self._size], strict=True))
        # What is left belongs to the other lane, and is no backlog of this one.
        if outbox.remaining(streams, start, Period()):
            self.note(**self._moved(lane, end))
        return None

    def _next_held(self) -> Parcel | None:
        for held in self.account.held:
            entry = self.ledger.outbox.entry(held.place)
            if entry and not self._guard.is_repeat(held.place, entry):
                return Parcel(Lane.HELD, [held.place], [entry])
            self.note(held=self.account.held[1:])
        return None

    def _carry(self, parcel: Parcel, now: Millis) -> None:
        receipt = self._sender.send(parcel, now)
        parcel = parcel.first(receipt.entries)
        if receipt.verdict is Verdict.TAKEN:
            self._size = min(self._size * 3 // 2 + 1, MAX_ENTRIES)
            self._settle(parcel, receipt, now)
        elif receipt.verdict is Verdict.NOT_YET:
            self.pace.reset()
            self.failed(receipt, self._stuck[parcel.lane])
        elif receipt.verdict is Verdict.RETRY:
            # A request can be too large for a slow link, and Loki answers one with 429 or 503.
            self._size = max(self._size // 2, 1)
            self.failed(receipt, self.pace)
        elif len(parcel.places) > 1:
            self._size = len(parcel.places) // 2
        elif self._sender.check().verdict is not Verdict.TAKEN:
            # Even an empty request fails, so the fault is not in this entry.
            self.failed(receipt, self.pace)
        elif self._doubted != parcel.places[0]:
            # The backend may have recovered between the two requests, so it is asked again.
            self._doubted = parcel.places[0]
        else:
            self._doubted = None
            self._judge(parcel, receipt, now)

    def _judge(self, parcel: Parcel, receipt: Receipt, now: Millis) -> None:
        """Give up on a lone entry only if the backend has shown that it takes others."""
        account = self.account
        was = account.held[0] if parcel.lane is Lane.HELD else None
        strikes = was.strikes + (account.sent > was.sent_before) if was else 0
        if account.sent and (receipt.verdict is not Verdict.FAULT or strikes >= MAX_STRIKES):
            self._settle(parcel, receipt._replace(refused=receipt.items), now)
            return
        self.pace.reset()
        moved = self._past(parcel)
        held = (*moved.pop("held", account.held), Held(parcel.places[0], strikes, account.sent))
        if len(held) <= MAX_HELD:
            self.note(held=held, **moved)
        # Go straight on while each attempt teaches something.
        if len(held) > MAX_HELD or (was and strikes == was.strikes):
            self.failed(receipt, self._stuck[parcel.lane])

    def _settle(self, parcel: Parcel, receipt: Receipt, now: Millis) -> None:
        account, accepted = self.account, receipt.items - receipt.refused
        # Records that become nothing take no request, and so say nothing about the backend.
        if receipt.items:
            self.pace.reset()
            self._stuck[parcel.lane].reset()
        self.note(
            sent=account.sent + accepted,
            refused=account.refused + receipt.refused,
            succeeded=now if accepted else account.succeeded,
            refusal=reason(receipt.message, self.route) if receipt.refused else account.refusal,
            last_batch=self._guard.next_number(now) if accepted else account.last_batch,
            **self._past(parcel),
        )
        if accepted:
            self._guard.log(parcel.entries)

    def _past(self, parcel: Parcel) -> dict[str, Any]:
        """The change to the account that leaves a parcel behind."""
        if parcel.lane is Lane.HELD:
            return {"held": self.account.held[1:]}
        return self._moved(parcel.lane, parcel.places[-1] + 1)

    def _moved(self, lane: Lane, place: Place) -> dict[str, Any]:
        return {lane: place, "repeats": self.account.repeats + bisect_left(self._repeats, place)}
