"""Checks on the files that our own commands leave. A disk can damage them like any others.

A value that the ledger cannot hold would fail its whole batch, again on every reading.
"""

from fleetglass.core.files.stamps import MAX_DURATION, is_instant

TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8


def id_of(digits: str, *sizes: int) -> bytes:
    if len(found := bytes.fromhex(digits)) not in sizes:
        raise ValueError(f"{digits[:40]!r} is not an id")
    return found


def require_period(start: int, duration: int = 0) -> None:
    if not (is_instant(start) and 0 <= duration <= MAX_DURATION):
        raise ValueError("a time is out of range")


def require_storable(number: int | None) -> None:
    if not -(2**63) <= (number or 0) < 2**63:
        raise ValueError("a number is out of range")
