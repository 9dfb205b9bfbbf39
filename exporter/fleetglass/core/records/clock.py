"""Time is whole milliseconds since the epoch, everywhere."""

import time
from datetime import datetime, timedelta

Millis = int

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Every time zone's midnight falls on a quarter of an hour of UTC.
QUARTER = 15 * MINUTE

# How long detail stays in the ledger and in the bundled stack.
RETENTION = 100 * DAY


def wall_clock() -> Millis:
    return time.time_ns() // 1_000_000


def midnight(now: Millis, days_ago: int = 0) -> Millis:
    """Local midnight, counted in calendar days, which daylight saving makes unequal."""
    day = datetime.fromtimestamp(now // SECOND) - timedelta(days=days_ago)
    return int(datetime(day.year, day.month, day.day).timestamp()) * SECOND


def age(since: Millis | None, now: Millis) -> int | None:
    """Whole seconds, never negative."""
    return None if since is None else max(now - since, 0) // SECOND
