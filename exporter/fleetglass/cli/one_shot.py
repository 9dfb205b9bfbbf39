"""The ledger, for a command that answers and exits."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fleetglass.cli.console import reporting, say
from fleetglass.core.ledger.ledger import Ledger, Reading
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.pipeline.registry import SOURCES
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.coding.ledger.sessions import Sessions

BEHIND = "Another fleetglass is still importing, so this is incomplete."


def claim(settings: Settings, seconds: float) -> Ledger:
    """Wait a while to become the ledger's writer. Failing that, it is opened for reading."""
    deadline = time.monotonic() + seconds
    while not (ledger := Ledger(settings)).db.writable and time.monotonic() < deadline:
        ledger.db.close()
        time.sleep(0.1)
    return ledger


@contextmanager
def caught_up(settings: Settings, only: Collection[str] = SOURCES) -> Iterator[Ledger]:
    """Read the sources first, unless a running exporter is doing that."""
    with Ledger(settings) as ledger:
        if ledger.db.writable:
            reader = Reader(settings, ledger, only)
            with reporting() as progress:
                while reader.step(wall_clock()):
                    if busy := reader.busy:
                        progress(*busy)
            ledger.prune(wall_clock())
        with ledger.db.transaction():
            if is_behind(ledger, only):
                say(f"fleetglass: {BEHIND}")
            yield ledger


def is_behind(ledger: Ledger, sources: Collection[str]) -> bool:
    """Whether the exporter that is running has yet to book some of what it has found."""
    if ledger.db.writable:
        return False
    # A source that has no reading has not been begun.
    importing = any(ledger.readings.get(name, Reading()).importing for name in sources)
    return importing or ledger.part(Sessions).any_marked


def mention_flaws(ledger: Ledger, sources: Collection[str] = SOURCES) -> None:
    if words := flaws_in_words(ledger, sources):
        say(words)


def flaws_in_words(ledger: Ledger, sources: Collection[str]) -> str:
    """A flaw is spelt out only when it is found, but it bears on every later answer."""
    if files := {flaw.file for source in sources for flaw in ledger.flaws(source)}:
        return f"Files not read in full: {len(files):,}. `fleetglass doctor` says which, and why."
    return ""
