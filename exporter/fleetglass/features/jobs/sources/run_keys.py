"""The identity of a run in an agents directory."""

from functools import lru_cache

from fleetglass.core.records.base import identity

_WITHIN_HOUR = (1 << 40) - 1


def run_key(job: str, stamp: str, twin: int) -> int:
    """The identity of a job's run. `twin` counts its earlier runs with the same stamp.

    A start marker holds all of this, so log lines can name their run before its row exists. Runs
    of one hour share their leading bits, which keeps a large import's writes together.
    """
    return _hour_bits(stamp[:13]) | identity(f"{job}\0{stamp}\0{twin}") & _WITHIN_HOUR


@lru_cache(maxsize=64)
def _hour_bits(hour: str) -> int:
    return identity(hour) & ~_WITHIN_HOUR
