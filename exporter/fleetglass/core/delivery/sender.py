"""What a courier needs from the way a signal is sent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.ledger.deliveries import Lane
from fleetglass.core.ledger.outbox import Place
from fleetglass.core.records.clock import Millis

# Below the 4 MiB that gRPC servers and Loki take by default.
MAX_REQUEST_BYTES = 3 << 20


class Parcel(NamedTuple):
    """Outbox entries, and their places, for one request."""

    lane: Lane
    places: Sequence[Place]
    entries: Sequence[Any]

    def first(self, count: int | None) -> "Parcel":
        return Parcel(self.lane, self.places[:count], self.entries[:count])


class Transport(Protocol):
    def post(self, payload: bytes) -> Receipt: ...


class Sender(ABC):
    transport: Transport

    @abstractmethod
    def send(self, parcel: Parcel, now: Millis) -> Receipt: ...

    @abstractmethod
    def empty_request(self) -> bytes: ...

    def check(self) -> Receipt:
        """Whether the backend takes a request with nothing in it that it could refuse."""
        receipt = self.transport.post(self.empty_request())
        # Loki objects to emptiness itself, which shows that it has understood.
        return Receipt(Verdict.TAKEN) if "at least one valid stream" in receipt.message else receipt
