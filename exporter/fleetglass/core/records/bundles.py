"""Many records in one, so that a large import need not handle each of them."""

import struct
from collections.abc import Sequence

from fleetglass.core.records.base import Record
from fleetglass.core.records.clock import Millis

# This many bits of a record's origin outlive pruning, to tell a new record from a pruned one.
ORIGIN_BITS = 16
ORIGIN_MASK = (1 << ORIGIN_BITS) - 1
# The type codes of the arrays that keys and origins are packed in.
KEYS, ORIGINS = "q", "H"


class Bundle(Record):
    """It adds to the totals what its records would, and the ledger gives it back as those records.

    Its own key is zero. Its time is the earliest of theirs, which lie in one quarter of an hour.
    """

    last_end: Millis
    keys: bytes
    origins: bytes

    def unpacked(self) -> list[Record]:
        """In the order of their keys, and none of them settled."""
        raise NotImplementedError


def identities_of(records: Sequence[Record]) -> tuple[bytes, bytes]:
    """Their `keys` and `origins`."""
    # The same bytes as an `array`'s, and quicker to make.
    count, origins = len(records), [record.origin & ORIGIN_MASK for record in records]
    keys = struct.pack(f"{count}{KEYS}", *[record.key for record in records])
    return keys, struct.pack(f"{count}{ORIGINS}", *origins)


def size_of(record: Record) -> int:
    """How many records it stands for."""
    return len(record.keys) // 8 if isinstance(record, Bundle) else 1
