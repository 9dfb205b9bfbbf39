"""The ledger for one frame, held so briefly that an exporter can always start."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings

# `serve` waits 5 s for the writer's lock, and tries ten times a second. So a frame reads for at
# most the first time, and leaves the lock free for at least the second.
HOLD_SECONDS = 2
YIELD_SECONDS = 0.3


@contextmanager
def briefly(settings: Settings) -> Iterator[Ledger]:
    """Opened anew each time, because a ledger's caches miss what another process writes."""
    with Ledger(settings) as ledger:
        if ledger.db.writable:
            reader, until = Reader(settings, ledger), time.monotonic() + HOLD_SECONDS
            while time.monotonic() < until and reader.step(wall_clock()):
                pass
        with ledger.db.transaction():
            yield ledger
