"""All the gardens that the settings name, as they come, go and are renamed."""

import os
from collections.abc import Iterator
from pathlib import Path

from fleetglass.core.files.documents import flaw
from fleetglass.core.pipeline.source import Batch, Changed, Memory
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.settings import Settings
from fleetglass.features.gardens.sources.coordinators import Coordinators
from fleetglass.features.gardens.sources.draft import Draft
from fleetglass.features.gardens.sources.files import may_be_half_written
from fleetglass.features.gardens.sources.layout import (
    CONFIG,
    Layout,
    layout_of,
    told_apart,
    why_not_a_garden,
)
from fleetglass.features.gardens.sources.notes import Note
from fleetglass.features.gardens.sources.reading import GardenReader


class GardenSet:
    def __init__(self, settings: Settings, memory: Memory[Note]) -> None:
        self._settings, self._memory = settings, memory
        # A garden that is named twice, or through a link, is still one garden.
        roots = {root.resolve(): root for root in reversed(settings.gardens)}
        self._configured = {root: layout_of(root) for root in reversed(roots.values())}
        self.layouts = told_apart(self._configured.values())
        self._present: list[Layout] | None = None
        self._readers: dict[Layout, GardenReader] = {}
        self._coordinators = Coordinators()

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[Note]]:
        if changed is None:
            self._reread_layouts(now)
            self._coordinators.scan(now)
        absent = {each: why for each in self.layouts if (why := why_not_a_garden(each.root))}
        if self._present != (present := [each for each in self.layouts if each not in absent]):
            yield self._without_others(present)
            self._present, self._readers = present, {}
        for layout, why in absent.items():
            yield self._failed(layout, Flaw(str(layout.root), why))
        for layout in present:
            # Kept only if it succeeds: after a failed commit, its state is ahead of the ledger.
            reader = self._readers.pop(layout, None)
            due = changed if reader else None
            reader = reader or GardenReader(layout, self._settings, self._memory)
            try:
                yield from reader.read(due, now, self._coordinators)
                self._readers[layout] = reader
            except OSError as error:
                yield self._failed(layout, flaw(Path(error.filename or layout.root), error))

    def _reread_layouts(self, now: Millis) -> None:
        for root, before in self._configured.items():
            if (layout := layout_of(root)) == before:
                continue
            if not (os.path.exists(root / CONFIG) and may_be_half_written(root / CONFIG, now)):
                self._configured[root] = layout
        self.layouts = told_apart(self._configured.values())

    def _without_others(self, present: list[Layout]) -> Batch[Note]:
        ours = tuple(layout.prefix for layout in present)
        return Batch(
            positions={name: None for name in self._memory.positions if not name.startswith(ours)},
            facts={name: None for name in self._memory.facts if not name.startswith(ours)},
        )

    def _failed(self, layout: Layout, why: Flaw) -> Batch[Note]:
        draft = Draft(layout, self._memory)
        draft.put_fact(Flaw, "", why)
        return draft.take()
