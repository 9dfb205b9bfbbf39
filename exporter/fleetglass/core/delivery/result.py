"""What became of a request."""

from enum import Enum, auto
from typing import NamedTuple


class SendStatus(Enum):
    # It is not sent again, even if the backend refused part of it.
    ACCEPTED = auto()
    # Nothing is wrong with the data: the backend is away or busy, or our settings are wrong.
    RETRY = auto()
    # The backend works, but will take this only once it is set up differently.
    NEEDS_SETUP = auto()
    TOO_LARGE = auto()
    # Something in it will never be accepted.
    REFUSED = auto()
    # The backend failed, perhaps because of something in it.
    SERVER_ERROR = auto()


class SendResult(NamedTuple):
    status: SendStatus
    message: str = ""
    # Spans, log entries or samples: those in the request, and those of them refused permanently.
    items: int = 0
    refused: int = 0
    retry_after: float = 0
    body: bytes = b""
    # How many entries, from the first, the status is about, where that is not all of them.
    entries: int | None = None
