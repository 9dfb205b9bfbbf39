"""Content levels, and the field types through which a record declares its own."""

from enum import StrEnum
from functools import cache
from typing import Annotated, TypeVar, get_type_hints

import msgspec

S = TypeVar("S", bound=msgspec.Struct)


class Level(StrEnum):
    METADATA = "metadata"
    LOGS = "logs"
    FULL = "full"

    def allows(self, other: "Level") -> bool:
        order = list(Level)
        return order.index(other) <= order.index(self)


# Text that a user or an agent wrote. A plain `str` field holds only ids and words of our own.
Name = Annotated[str, Level.METADATA]
Detail = Annotated[str, Level.LOGS]
Content = Annotated[str, Level.FULL]
# Cut down to one short line on intake, after redaction: half a secret would not be recognised.
Line = Annotated[str, Level.LOGS, "line"]


@cache
def text_fields(kind: type, level: Level) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The text fields of a record type that a level keeps, and those it withholds."""
    declared = {
        name: hint.__metadata__[0]
        for name, hint in get_type_hints(kind, include_extras=True).items()
        if hasattr(hint, "__metadata__")
    }
    kept = tuple(name for name, needs in declared.items() if level.allows(needs))
    return kept, tuple(name for name in declared if name not in kept)


@cache
def line_fields(kind: type) -> frozenset[str]:
    hints = get_type_hints(kind, include_extras=True)
    return frozenset(name for name, hint in hints.items() if hint == Line)


def withhold(record: S, level: Level) -> S:
    """The record without the text that lies above a level."""
    for name in text_fields(record.__class__, level)[1]:
        if getattr(record, name):
            record = msgspec.structs.replace(record, **{name: ""})
    return record
