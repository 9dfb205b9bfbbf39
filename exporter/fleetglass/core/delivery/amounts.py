"""Sending journalled amounts, also to backends that take few late samples or none."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.journal import Journal
from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.sender import Parcel, Sender
from fleetglass.core.delivery.window import OUT_OF_ORDER, TOO_OLD, ProbeFailed, Window, says
from fleetglass.core.delivery.writer import writer_for
from fleetglass.core.ledger.deliveries import Lane
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import PAGE_ENTRIES, Amount, Place
from fleetglass.core.ledger.store import Store
from fleetglass.core.records.clock import SECOND, Millis

WIDEN = "Set its out_of_order_time_window to 100d"
NO_WINDOW = (
    "it takes no late samples, so amounts are stamped on delivery and history is kept back."
    f" {WIDEN}"
)
SHORT_WINDOW = (
    "its window for late samples is short, so older history is refused and amounts that come"
    f" too late are stamped on delivery. {WIDEN}"
)
# Ticks count the milliseconds that an amount may use: all but the whole seconds.
_TICKS_A_SECOND = SECOND - 1


class Stamps(msgspec.Struct, frozen=True):
    """The times of delivery given to some places, so that a resend of any of them repeats it."""

    start: Place = 0
    stop: Place = 0
    first_tick: int = 0
    # Amounts from this time on keep their own.
    opening: Millis = 0

    def applied(self, place: Place, amount: Amount) -> Amount:
        if amount.at >= self.opening:
            return amount
        second, rest = divmod(self.first_tick + place - self.start, _TICKS_A_SECOND)
        return msgspec.structs.replace(amount, at=second * SECOND + rest + 1)

    def following(self, places: Sequence[Place], opening: Millis, now: Millis) -> "Stamps":
        # A place takes a tick whether it is sent or not, and places leap between pages.
        stop = 1 + max(place for place in places if place < places[0] + PAGE_ENTRIES)
        unused = self.first_tick + self.stop - self.start
        return Stamps(places[0], stop, max(now * _TICKS_A_SECOND // SECOND, unused), opening)


class AmountSender(Sender):
    """What is too late for the backend is stamped on delivery, unless it is history."""

    def __init__(self, route: Route, ledger: Ledger, journal: Journal) -> None:
        self._writer = writer_for(route, ledger.machine)
        self.transport = self._writer.transport
        self._window = Window(self._writer)
        self._journal = journal
        self._identity = route.identity
        self._stamps: Store[Stamps] = ledger.store("stamps", Stamps)

    def empty_request(self) -> bytes:
        return self._writer.encode({})

    def send(self, parcel: Parcel, now: Millis) -> Receipt:
        stamps = self._stamps.get(self._identity, Stamps())
        if parcel.lane is Lane.LIVE and stamps.start <= parcel.places[0] < stamps.stop:
            receipt = self._write_stamped(parcel, stamps)
            if not says(receipt, TOO_OLD):
                # Only the first attempt can have used these times, so it did arrive.
                arrived = says(receipt, OUT_OF_ORDER)
                return receipt._replace(verdict=Verdict.TAKEN, refused=0) if arrived else receipt
        try:
            receipt = self._send_afresh(parcel, stamps, now)
        except ProbeFailed as failure:
            return failure.receipt
        too_late = receipt.message != SHORT_WINDOW and says(receipt, TOO_OLD, OUT_OF_ORDER)
        if too_late and self._window.learned != now:
            # The window may have closed since we asked.
            self._window.forget()
            return receipt._replace(verdict=Verdict.RETRY)
        return receipt

    def _send_afresh(self, parcel: Parcel, stamps: Stamps, now: Millis) -> Receipt:
        opening = self._window.opening((amount.at for amount in parcel.entries), now)
        timely = [amount for amount in parcel.entries if amount.at >= opening]
        if not (late := len(parcel.entries) - len(timely)):
            return self._write(timely)
        if parcel.lane not in (Lane.HISTORY, Lane.COPIES):
            stamps = stamps.following(parcel.places, opening, now)
            self._stamps.put({self._identity: stamps})
            return self._write_stamped(parcel, stamps)
        if not self._window.takes(0, now):
            return Receipt(Verdict.NOT_YET, NO_WINDOW)
        if (receipt := self._write(timely)).verdict is not Verdict.TAKEN:
            return receipt
        return Receipt(Verdict.TAKEN, SHORT_WINDOW, len(parcel.entries), late + receipt.refused)

    def _write_stamped(self, parcel: Parcel, stamps: Stamps) -> Receipt:
        placed = zip(parcel.places, parcel.entries, strict=True)
        amounts = [stamps.applied(place, amount) for place, amount in placed if place < stamps.stop]
        return self._write(amounts)._replace(entries=len(amounts))

    def _write(self, amounts: Sequence[Amount]) -> Receipt:
        points = defaultdict(list)
        for amount in amounts:
            points[amount.series].append((amount.at, amount.value))
        named = {self._journal.series(number): own for number, own in points.items()}
        return self._writer.write(named)
