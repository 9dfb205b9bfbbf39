"""Which run wrote a line, in a log that has no markers to say so."""

from bisect import bisect_right
from collections.abc import Sequence

from fleetglass.core.records.clock import Millis
from fleetglass.features.jobs.records.runs import LOG_LAG, LOG_LEAD, Run


def writer(at: Millis, runs: Sequence[Run]) -> Run | None:
    """Of runs in order of start: the one in progress, about to start, or just ended."""
    index = bisect_right(runs, at, key=lambda run: run.at or 0)
    ended = (runs[index - 1].end or 0) if index else None
    if ended is not None and at <= ended:
        return runs[index - 1]
    if index < len(runs) and at >= (runs[index].at or 0) - LOG_LEAD:
        return runs[index]
    return runs[index - 1] if ended is not None and at <= ended + LOG_LAG else None
