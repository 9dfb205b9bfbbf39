"""Forge workspaces. Until one is named, nothing else in this package is imported."""

from collections.abc import Iterable, Iterator

from fleetglass.core.pipeline.source import Batch, Changed, Source, Watch
from fleetglass.core.records.clock import SECOND, Millis


class Forge(Source[bytes]):
    name = "forge"
    position_type = bytes
    # No file changes when a daemon dies, or begins to listen.
    rescan = 5 * SECOND
    _watches: tuple[Watch, ...] = ()

    def watches(self) -> list[Watch]:
        return list(self._watches)

    def describe(self) -> Iterable[str]:
        return [f"Forge workspace {root}" for root in self.settings.forge_workspaces]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[bytes]]:
        if self.settings.forge_workspaces or self.memory.facts:
            from fleetglass.features.forge.sources.reading import WorkspaceReader

            reader = WorkspaceReader(self.settings, self.memory, now)
            self._watches = tuple(reader.watches())
            yield from reader.batches()
            yield Batch(facts=self.only(reader.facts))
