"""Reading the ledger from outside the exporter's loop, which waits while that goes on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND, Millis, wall_clock
from fleetglass.core.settings import Settings


@contextmanager
def locked_view(settings: Settings, ledger: Ledger, now: Millis | None = None) -> Iterator[View]:
    """Holds the ledger's only lock, so the block must touch no file and never `await`."""
    with ledger.db.transaction():
        try:
            yield View(settings, ledger, wall_clock() if now is None else now)
            return
        except Exception as error:
            # Nothing was written, and a rollback would empty the ledger's caches.
            failure = error
    raise failure


class ActionContext:
    """What an action is given. It looks things up in `view`, and does its I/O outside that."""

    def __init__(self, settings: Settings, ledger: Ledger, now: Millis) -> None:
        self.settings = settings
        self.now = now
        self._ledger = ledger

    def view(self) -> AbstractContextManager[View]:
        return locked_view(self.settings, self._ledger, self.now)

    @property
    def local_time(self) -> datetime:
        """The fleet's own files are dated in local time, with no zone."""
        return datetime.fromtimestamp(self.now // SECOND)
