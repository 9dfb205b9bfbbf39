"""One garden, read in the order in which its parts depend on each other."""

from collections.abc import Iterator

from fleetglass.core.pipeline.source import BATCH_RECORDS, Batch, Changed, Memory
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.settings import Settings
from fleetglass.features.gardens.records.garden import Garden
from fleetglass.features.gardens.records.invocations import InvocationFile
from fleetglass.features.gardens.sources.conversations import Conversations
from fleetglass.features.gardens.sources.coordinators import Coordinators
from fleetglass.features.gardens.sources.draft import Draft
from fleetglass.features.gardens.sources.events import Events
from fleetglass.features.gardens.sources.files import Folder
from fleetglass.features.gardens.sources.goals import Goals
from fleetglass.features.gardens.sources.invocations import invocation_of
from fleetglass.features.gardens.sources.layout import CONFIG, Layout
from fleetglass.features.gardens.sources.notes import Note
from fleetglass.features.gardens.sources.runs import Runs


class GardenReader:
    def __init__(self, layout: Layout, settings: Settings, memory: Memory[Note]) -> None:
        self._draft = draft = Draft(layout, memory)
        self._goals = Goals(draft)
        self._runs = Runs(draft, self._goals, settings.garden_poll_seconds)
        self._events = Events(draft, self._goals, self._runs)
        self._conversations = Conversations(draft)
        self._invocations = Folder(draft, "dashboard/invocations", ".json", InvocationFile)

    def read(self, changed: Changed, now: Millis, seen: Coordinators) -> Iterator[Batch[Note]]:
        draft, layout = self._draft, self._draft.layout
        steps = (
            self._goals.scan(changed, now),
            self._runs.scan(changed, now),
            self._events.scan(now),
            self._conversations.scan(changed, now),
            self._scan_invocations(changed, now),
            self._goals.conclude(now),
        )
        for done, step in enumerate(steps):
            for _ in step:
                if max(len(draft.batch.records), len(draft.batch.positions)) >= BATCH_RECORDS:
                    yield self._batch(done / len(steps))
        garden = Garden(
            layout.name, str(layout.root), *seen.of(layout.root), self._events.last_work
        )
        draft.put_fact(Garden, "", garden)
        unread = Flaw(str(layout.root / CONFIG), layout.problem)
        draft.put_fact(Flaw, "", unread if layout.problem else None)
        if draft.batch.records or draft.batch.positions or draft.batch.facts:
            yield self._batch(1)

    def _scan_invocations(self, changed: Changed, now: Millis) -> Iterator[None]:
        for id in self._invocations.due(changed, now):
            if (entry := self._invocations.look(id, now)) and entry.content:
                key, garden = self._draft.key("invocation", id), self._draft.layout.name
                self._draft.batch.records.append(invocation_of(entry.content, key, garden))
                self._invocations.settle(entry)
                yield

    def _batch(self, progress: float) -> Batch[Note]:
        batch, failures, self._runs.failures = self._draft.take(), self._runs.failures, {}
        batch.progress, batch.output_of = progress, lambda run: failures.get(run.key, "")
        return batch
