"""What a source is: bytes in, records out."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from fleetglass.core.records.clock import MINUTE, Millis
from fleetglass.core.records.kinds import AnyFact, AnyRecord
from fleetglass.core.settings import Settings

P = TypeVar("P")
T = TypeVar("T")

# A combined batch ends at either limit. The second bounds memory when records are huge.
BATCH_RECORDS = 2000
BATCH_SECONDS = 0.05

# The files that the watcher saw change, or None when anything may have.
Changed = Collection[Path] | None


class Watch(NamedTuple):
    folder: Path
    # Only files whose names end in one of these matter.
    endings: tuple[str, ...]
    recursive: bool = False

    def covers(self, path: Path) -> bool:
        inside = path.is_relative_to(self.folder) if self.recursive else path.parent == self.folder
        return inside and path.name.lower().endswith(self.endings)


class Batch(msgspec.Struct, Generic[P]):
    """What commits together. In the two mappings, None removes an entry."""

    records: list[AnyRecord] = []
    positions: dict[str, P | None] = {}
    facts: dict[str, AnyFact | None] = {}
    # The text that a failed run wrote. Asked for one run at a time, to bound memory.
    output_of: Callable[[Any], str] | None = None
    # How much of this reading is done, from 0 to 1.
    progress: float = 1.0
    # Whether it may wait to be combined with later batches. False where what is read next
    # depends on this having been committed.
    wait: bool = True


def combined(batches: Iterable[Batch[P]]) -> Iterator[Batch[P]]:
    """Fewer, larger batches, because each commit waits for the disk."""
    whole, began = Batch[P](), time.monotonic()
    for batch in batches:
        whole.records += batch.records
        whole.positions |= batch.positions
        whole.facts |= batch.facts
        whole.progress = batch.progress
        due = len(whole.records) >= BATCH_RECORDS or time.monotonic() - began > BATCH_SECONDS
        if due or not batch.wait:
            yield whole
            whole, began = Batch(), time.monotonic()
    whole.progress = 1.0
    yield whole


class Memory(msgspec.Struct, Generic[P]):
    """What the ledger holds for one source. The mappings follow each commit."""

    machine: str
    positions: Mapping[str, P]
    facts: Mapping[str, AnyFact]
    # The stored records among some keys; None for one whose detail has been pruned.
    find: Callable[[Iterable[int]], Mapping[int, AnyRecord | None]]
    # Whether only usage is wanted now. The positions are then those of such readings.
    usage_only: bool = False


class Source(ABC, Generic[P]):
    name: ClassVar[str]
    position_type: ClassVar[object] = int
    # How often it is read without an event, for what the watcher misses or cannot see.
    rescan: ClassVar[Millis] = MINUTE
    # Sources that are read to their end before each of this one's batches is committed.
    after: ClassVar[tuple[str, ...]] = ()
    # Whether `cost` may take its usage alone. Its input must stay, to be read again for the rest.
    detail_can_wait: ClassVar[bool] = False

    def __init__(self, settings: Settings, memory: Memory[P]) -> None:
        self.settings = settings
        self.memory = memory

    @abstractmethod
    def watches(self) -> list[Watch]:
        """The folders whose changes concern it. They need not exist."""

    @abstractmethod
    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[P]]:
        """Yield what is new. The code after a `yield` runs only once that batch has committed."""

    def describe(self) -> Iterable[str]:
        """What it has found on this machine, in words, for `up` and `doctor`."""
        return ()

    def only(self, facts: Mapping[str, AnyFact]) -> dict[str, AnyFact | None]:
        """The update that leaves this source with exactly these facts."""
        return {**dict.fromkeys(self.memory.facts), **facts}


def if_accessible(ask: Callable[[], Iterable[T]]) -> Iterator[T]:
    """Call a source's `watches` or `describe`, ignoring folders that cannot be examined.

    Its `read` fails in the same way, and that failure is the one that is reported.
    """
    with suppress(OSError):
        yield from ask()
