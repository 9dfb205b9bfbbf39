"""What a garden's runs cost today, as the garden reports it."""

from collections.abc import Iterable
from heapq import nsmallest
from operator import attrgetter

from fleetglass.core.records.clock import DAY, Millis
from fleetglass.features.gardens.records.garden import GardenRun, utc_midnight

PROVIDER, ESTIMATED, UNKNOWN = SOURCES = ("provider", "estimated", "unknown")
TOP_RUNS = 3


class Today:
    """The runs that ended on this UTC day, failures included."""

    def __init__(self, runs: Iterable[GardenRun], now: Millis) -> None:
        start = utc_midnight(now)
        self.by_source: dict[str, list[GardenRun]] = {source: [] for source in SOURCES}
        for run in runs:
            if start <= (run.completed or 0) < start + DAY and not run.running:
                self.by_source.get(run.cost_source, self.by_source[UNKNOWN]).append(run)
        measured = self.by_source[PROVIDER]
        self.latest = max(measured, key=attrgetter("completed", "id"), default=None)
        self.top = nsmallest(TOP_RUNS, measured, key=lambda run: (-run.input, run.id))

    def total(self, field: str, source: str = PROVIDER) -> int:
        """The sum of one of a run's token counts, or of its `stated` price."""
        return sum(filter(None, map(attrgetter(field), self.by_source[source])))
