"""What all records and facts have in common.

Both are stored as arrays, in field order. To keep old ledgers readable, add fields only at the
end and with a default, and never change a tag.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from fleetglass.core.records.clock import SECOND, Millis

# How long after a file's last write we wait for the rest of a record that is being written.
WRITE_SETTLES = 5 * SECOND

Labels = tuple[Any, ...]
Tally = tuple[Labels, tuple[int, ...]]
V = TypeVar("V", bound=NamedTuple)


class Totals(msgspec.Struct, Generic[V], frozen=True, eq=False):
    """The table in which one kind of record is added up."""

    table: str
    labels: Labels
    # Its other columns, each with a default of zero. Add one at the end, with a migration.
    values: type[V]
    # The labels by which all-time counters are kept. A record that moves between the counters
    # of one set leaves the other sets as they were.
    counted: tuple[Labels, ...]


class Record(msgspec.Struct, array_like=True, gc=False):
    """Something that happened. It is stored once, added to totals and delivered."""

    totals: ClassVar[Totals[Any] | None] = None

    # Its identity. Zero where the read position alone keeps it from being read twice.
    key: int
    # When it began, if the source says.
    at: Millis | None

    @property
    def end(self) -> Millis | None:
        return self.at

    @property
    def ready(self) -> bool:
        """Whether its span and log entry may go. They go once, when this first holds."""
        return True

    @property
    def open_until(self) -> Millis:
        """While more may be learnt about it, the time at which we stop waiting. Else zero."""
        return 0

    def settled(self) -> Self:
        """What it is once we have stopped waiting."""
        return self

    @property
    def origin(self) -> int:
        """What tells it from another thing with the same key, if its source gives anything."""
        return 0

    def differs_from(self, newer: Self) -> bool:
        """Whether a record with the same key is another thing, and not more about this one."""
        return False

    def tally(self) -> Tally | None:
        """The labels and values that it adds to its totals."""
        return None

    def merge(self, newer: Self) -> Self:
        """What to keep when a source reports the same identity again."""
        return self


class Fact(msgspec.Struct, array_like=True, gc=False):
    """Something that holds now. Its source replaces or withdraws it."""


def picker(wanted: Sequence[str], among: Sequence[str]) -> Callable[[Labels], Labels]:
    """A function that takes the values of some labels from those of more."""
    first, *rest = map(among.index, wanted)
    return itemgetter(first, *rest) if rest else itemgetter(slice(first, first + 1))


def identity(text: str) -> int:
    """A signed 64-bit key, which SQLite stores as a row id."""
    return xxh3_64_intdigest(text.encode("utf-8", "replace")) - 2**63


def span_id(key: int) -> bytes:
    """The id of a span within a trace that another record began."""
    return key.to_bytes(8, signed=True)


def trace_ids(machine: str, key: int) -> tuple[bytes, bytes]:
    """A record's trace and span id. Machines that run the same schedule get different ones."""
    # Loading OpenSSL is slow, and a repeated report seldom needs it.
    import hashlib

    digest = hashlib.blake2b(f"{machine} {key}".encode(), digest_size=24).digest()
    return digest[:16], digest[16:]
