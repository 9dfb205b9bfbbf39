"""The ledger, for a command that answers and exits."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fleetglass.cli.progress import showing_progress
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.messages import say
from fleetglass.core.pipeline.gaps import BEHIND, flaws_in_words, is_behind
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.pipeline.registry import SOURCES
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings

# `serve` waits 5 s for the writer's lock, and tries ten times a second. So a frame reads for at
# most the first time, and leaves the lock free for at least the second.
HOLD_SECONDS = 2
YIELD_SECONDS = 0.3


def claim(settings: Settings, seconds: float) -> Ledger:
    """Wait a while to become the ledger's writer. Failing that, it is opened for reading."""
    deadline = time.monotonic() + seconds
    while not (ledger := Ledger(settings)).db.writable and time.monotonic() < deadline:
        ledger.db.close()
        time.sleep(0.1)
    return ledger


@contextmanager
def caught_up(
    settings: Settings, only: Collection[str] = SOURCES, usage_only: bool = False
) -> Iterator[Ledger]:
    """Read the sources first, unless a running exporter is doing that."""
    with Ledger(settings) as ledger:
        if ledger.db.writable:
            if usage_only:
                ledger.db.checkpoint_early()
            reader = Reader(settings, ledger, only, usage_only)
            with showing_progress() as progress:
                while reader.step(wall_clock()):
                    if busy := reader.busy:
                        progress(*busy)
            ledger.prune(wall_clock())
            # What was derived from pruned text is made again without it.
            while reader.step(wall_clock()):
                pass
        with ledger.db.transaction():
            if is_behind(ledger, only):
                say(f"fleetglass: {BEHIND}")
            yield ledger


def mention_flaws(ledger: Ledger, sources: Collection[str] = SOURCES) -> None:
    if words := flaws_in_words(ledger, sources):
        say(words)


@contextmanager
def briefly(settings: Settings) -> Iterator[Ledger]:
    """For one frame of `top`, so that an exporter can always start.

    It is opened anew each time, because a ledger's caches miss what another process writes.
    """
    with Ledger(settings) as ledger:
        if ledger.db.writable:
            reader, until = Reader(settings, ledger), time.monotonic() + HOLD_SECONDS
            while time.monotonic() < until and reader.step(wall_clock()):
                pass
        with ledger.db.transaction():
            yield ledger
