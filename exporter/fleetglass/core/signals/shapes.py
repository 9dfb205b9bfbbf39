"""Spans and log entries, before they are put on the wire."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from fleetglass.core.records.clock import Millis

# Those that are None or empty are left out. Text must be a plain `str`, not an enum.
Attributes = tuple[tuple[str, str | int | float | bool | tuple[str, ...] | None], ...]


class SpanKind(IntEnum):
    INTERNAL = 1
    SERVER = 2
    CLIENT = 3


class LogLevel(IntEnum):
    INFO = 9
    WARN = 13
    ERROR = 17


class Span(msgspec.Struct, gc=False):
    trace_id: bytes
    span_id: bytes
    name: str
    kind: SpanKind
    start: Millis
    end: Millis
    # Attributes that many spans have in common, and which are therefore encoded once.
    shared: Attributes
    own: Attributes = ()
    # Why it failed.
    error: str = ""
    # Trace and span id, joined, of each related span.
    links: tuple[bytes, ...] = ()
    parent_id: bytes = b""


class Entry(msgspec.Struct, gc=False):
    nanos: int
    severity: LogLevel
    body: str
    trace_id: bytes = b""
    span_id: bytes = b""
    # As in a span.
    shared: Attributes = ()
    own: Attributes = ()

    @staticmethod
    def time(at: Millis, key: int = 0) -> int:
        """In nanoseconds. Loki drops an equal line with an equal time, so a key sets it apart."""
        return at * 1_000_000 + key % 1_000_000


class Translation(NamedTuple):
    """What one kind of record becomes. `entry` is also given when the record became known."""

    entry: Callable[[Any, Millis], Entry | None]
    spans: Callable[[Any], Iterable[Span]] | None = None
