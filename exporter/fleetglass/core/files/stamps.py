"""Times as files give them."""

from datetime import datetime, tzinfo

from fleetglass.core.records.clock import DAY, HOUR, MINUTE, SECOND, Millis

# Longer than any run, and short enough that sums of durations cannot overflow.
MAX_DURATION = 3650 * DAY
# The coarsest clock of a file system. Within it, a second change can leave the same time.
TIME_STEP_NS = 2 * 10**9

# The year 2262, where OTLP's and Loki's nanoseconds end.
_END_OF_TIME = 2**63 // 1_000_000


def is_instant(at: Millis) -> bool:
    """Whether every backend can hold it."""
    return 0 < at < _END_OF_TIME


def modified_at(nanos: int) -> Millis:
    """A file's time as an instant. Archives and broken clocks leave some outside the range."""
    return max(1, min(nanos // 1_000_000, _END_OF_TIME - 1))


def parse_stamp(
    stamp: str, after: Millis = 0, repeated: bool = False, zone: tzinfo | None = None
) -> Millis | None:
    """The instant of an ISO time, or None if it is not one. By default, it is local.

    In the hour that occurs twice when clocks go back, the second is meant if the first would lie
    before `after`, which is known to precede it, or if this very stamp has been met already.
    """
    try:
        local = datetime.fromisoformat(stamp)
        if zone and not local.tzinfo:
            local = local.replace(tzinfo=zone)
        at = round(local.timestamp() * SECOND)
        if repeated or MINUTE < after - at < 2 * HOUR:
            at = max(at, round(local.replace(fold=1).timestamp() * SECOND))
    except (ValueError, OverflowError, OSError):
        return None
    return at if is_instant(at) else None


def occurs_twice(stamp: str) -> bool:
    return parse_stamp(stamp) != parse_stamp(stamp, repeated=True)


def format_stamp(at: Millis) -> str:
    return datetime.fromtimestamp(at // SECOND).isoformat(" ")
