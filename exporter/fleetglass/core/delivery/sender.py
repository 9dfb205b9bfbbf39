"""The interface between an outbox worker and a signal's protocol."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from fleetglass.core.delivery.result import SendResult, SendStatus
from fleetglass.core.ledger.deliveries import SendQueue
from fleetglass.core.ledger.outbox import Place
from fleetglass.core.records.clock import Millis

# Below the 4 MiB that gRPC servers and Loki take by default.
MAX_REQUEST_BYTES = 3 << 20


class OutboxBatch(NamedTuple):
    """Outbox entries, and their places, for one request."""

    queue: SendQueue
    places: Sequence[Place]
    entries: Sequence[Any]

    def first(self, count: int | None) -> "OutboxBatch":
        return OutboxBatch(self.queue, self.places[:count], self.entries[:count])


class Transport(Protocol):
    def post(self, payload: bytes) -> SendResult: ...


class Sender(ABC):
    transport: Transport

    @abstractmethod
    def send(self, batch: OutboxBatch, now: Millis) -> SendResult: ...

    @abstractmethod
    def empty_request(self) -> bytes: ...

    def check(self) -> SendResult:
        """Whether the backend takes a request with nothing in it that it could refuse."""
        result = self.transport.post(self.empty_request())
        # Loki refuses an empty request, but with a message that shows it to be working.
        if "at least one valid stream" in result.message:
            return SendResult(SendStatus.ACCEPTED)
        return result
