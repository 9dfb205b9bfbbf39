"""What a client prints about its usage when it is asked for JSON."""

import re
from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.records.usage import Nanos, Usage

UNKNOWN_MODEL = "unknown"


class Account(NamedTuple):
    session: str
    # For each model: a price, if the client gives one, and usage.
    models: Mapping[str, tuple[Nanos | None, Usage]]
    # The lead's usage in this run alone, where `models` includes what the session inherited.
    own: Usage | None = None
    # Whether the client keeps a transcript of this run.
    is_saved: bool = True


class AccountReader:
    """For one stream of a job's output, which several clients may share."""

    # An event is decoded only if it holds one of these.
    clues: ClassVar[tuple[bytes, ...]] = ()

    def __init__(self) -> None:
        # The sessions that have begun and not ended, since only their first event names them.
        self.begun = deque[str]()

    def read(self, event: Any) -> Account | None:
        """None for another client's event. It may raise on one that is malformed."""
        raise NotImplementedError

    def narrowed(self, account: Account, invocation: Any, at: Millis) -> Account:
        """The part of an account that is the work of the `Invocation` that printed it."""
        return account

    def begin(self, session: object) -> Account:
        self.begun.append(session_id(session))
        return Account(self.begun[-1], {})


def session_id(session: object) -> str:
    if not (isinstance(session, str) and re.fullmatch(r"[\w-]{1,128}", session)):
        raise ValueError("not a session id")
    return session
