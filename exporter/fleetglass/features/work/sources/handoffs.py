"""Handoffs between agents, from `shared-memory/handoffs.jsonl`, and the worker that serves them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fleetglass.core.files.json_values import text
from fleetglass.core.pipeline.source import Batch, Changed, Memory, Source, Watch
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyFact
from fleetglass.core.settings import Settings
from fleetglass.features.jobs.sources.agents_directory import agents_folder, state_root
from fleetglass.features.work.records.handoffs import Worker, handoff_key
from fleetglass.features.work.records.items import Board, Pile
from fleetglass.features.work.sources.handoff_events import ENDINGS, Story
from fleetglass.features.work.sources.handoff_worker import WorkerLogs
from fleetglass.features.work.sources.shared_memory import EventLog


class Handoffs(Source[int]):
    """Its positions are the log's version and, for drift, the key of each handoff in the log."""

    name = "handoffs"

    def __init__(self, settings: Settings, memory: Memory[int]) -> None:
        super().__init__(settings, memory)
        # A late event may concern any handoff, so a process reads the whole log once.
        self._log: EventLog | None = None
        self._stories: dict[str, Story] = {}
        self._worker = WorkerLogs()

    @property
    def path(self) -> Path:
        return agents_folder(self.settings) / "shared-memory" / "handoffs.jsonl"

    def watches(self) -> list[Watch]:
        logs = state_root(self.settings) / "logs"
        return [Watch(self.path.parent, (self.path.name,)), Watch(logs, (".log",))]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[int]]:
        if changed is None or any(map(WorkerLogs.concerns, changed)):
            worker = self._worker.read(state_root(self.settings) / "logs")
            yield Batch(facts={"worker": None if worker == Worker() else worker})
        # Last, since a log that cannot be opened ends the reading.
        if changed is None or self.path in changed:
            yield from self._read_log()

    def _read_log(self) -> Iterator[Batch[int]]:
        fresh = EventLog(self.path, required="id")
        if (version := fresh.version()) == self.memory.positions.get("", 0):
            return
        log = self._log if self._log and self._log.continues() else fresh
        if log is fresh:
            if self.memory.positions and log.half_written():
                return
            self._stories = {}
        # Should a commit fail, the next reading starts from the first line.
        self._log = None
        for events in log.pages():
            batch = Batch[int]()
            for at, said in events:
                if (story := self._stories.get(id := text(said["id"]))) is None:
                    story = self._stories[id] = Story(id)
                    key = handoff_key(id)
                    batch.positions[str(key)] = key
                ending = story.add(at, said, self.memory.machine)
                if ending:
                    batch.records.append(ending)
            yield batch
        positions: dict[str, int | None] = {}
        if log is fresh:
            kept = {str(handoff_key(id)) for id in self._stories}
            positions = {name: None for name in self.memory.positions if name not in kept}
        facts = self.only(self._facts(log))
        facts.pop("worker", None)
        yield Batch(positions=positions | {"": version}, facts=facts)
        self._log = log

    def _facts(self, log: EventLog) -> dict[str, AnyFact]:
        facts: dict[str, AnyFact] = {"flaw": log.flaw} if log.flaw else {}
        closed = Counter[tuple[str, str]]()
        for story in self._stories.values():
            if story.status in ENDINGS:
                closed[story.status, story.agent] += 1
            else:
                facts[f"open/{handoff_key(story.id)}"] = story.fact()
        for number, ((status, agent), items) in enumerate(closed.items()):
            facts[f"pile/{number}"] = Pile(Board.HANDOFF, status, agent=agent, items=items)
        return facts
