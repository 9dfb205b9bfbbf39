"""What became of a request."""

from enum import Enum, auto
from typing import NamedTuple


class Verdict(Enum):
    # Answered for good, though part of it may have been refused.
    TAKEN = auto()
    # Nothing is wrong with the data: the backend is away or busy, or our settings are wrong.
    RETRY = auto()
    # The backend works, but will take this only once it is set up differently.
    NOT_YET = auto()
    TOO_LARGE = auto()
    # Something in it will never be accepted.
    REFUSED = auto()
    # The backend failed, perhaps because of something in it.
    FAULT = auto()


class Receipt(NamedTuple):
    verdict: Verdict
    message: str = ""
    # Spans, log entries or samples: those in the request, and those of them refused for good.
    items: int = 0
    refused: int = 0
    retry_after: float = 0
    body: bytes = b""
    # How many entries, from the first, the verdict is about, where that is not all of them.
    entries: int | None = None
