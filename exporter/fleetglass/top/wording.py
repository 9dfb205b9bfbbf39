"""Times and amounts, in the few characters that a panel has for them."""

from datetime import UTC, datetime

from fleetglass.core.records.clock import SECOND, Millis

_TIME_UNITS = (("d", 86_400), ("h", 3600), ("m", 60))
_TOKEN_UNITS = (("B", 10**9), ("M", 10**6), ("k", 10**3))


def timestamp(at: Millis) -> str:
    return f"{datetime.fromtimestamp(at // SECOND, UTC):%Y-%m-%dT%H:%M:%SZ}"


def span(seconds: float | None) -> str:
    """Floored to one unit."""
    if seconds is None:
        return "?"
    unit, size = next(((u, size) for u, size in _TIME_UNITS if seconds >= size), ("s", 1))
    return f"{int(seconds // size)}{unit}"


def ago(seconds: float | None) -> str:
    return "never" if seconds is None else f"{span(seconds)} ago"


def tokens(count: int) -> str:
    for unit, size in _TOKEN_UNITS:
        # What would round up to 1000.0k is 1.0M.
        if count >= max(size * 0.99995, 1000):
            return f"{count / size:.1f}{unit}"
    return str(count)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def words(name: str) -> str:
    return name.replace("_", " ")


def joined(*parts: object) -> str:
    """Those that are not empty."""
    return ", ".join(str(part) for part in parts if part)
