"""The two sides that are compared to find drift: the handoff log, and the queue."""

from fleetglass.core.privacy.content import Name
from fleetglass.core.records.base import Fact


class LoggedHandoff(Fact, tag="logged_handoff"):
    """A handoff in the log, open or closed."""

    key: int


class QueuedHandoff(Fact, tag="queued_handoff"):
    """A queue item, open or closed, that delivers the handoff of this key."""

    key: int
    state: Name
    agent: Name
    # Its name in the folder of its state.
    file: Name
