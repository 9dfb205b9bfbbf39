"""Jobs in progress, from `locks/<job>.lock`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fleetglass.core.files.documents import UNREADABLE, files_in, read_text
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.pipeline.source import Batch, Changed, Source, Watch
from fleetglass.core.processes.liveness import is_alive
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.records.kinds import AnyFact
from fleetglass.features.jobs.records.runs import Running
from fleetglass.features.jobs.sources.agents_directory import state_root


class Locks(Source[int]):
    name = "locks"
    # A process that dies changes no file.
    rescan = 5 * SECOND

    def watches(self) -> list[Watch]:
        return [Watch(state_root(self.settings) / "locks", (".lock",))]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[int]]:
        facts: dict[str, AnyFact] = {}
        for path in map(Path, files_in(state_root(self.settings) / "locks", ".lock")):
            # A lock with no PID in it belongs to `flock`, or is being written.
            with suppress(*UNREADABLE):
                since = modified_at(path.stat().st_mtime_ns)
                if is_alive(int(read_text(path)), since):
                    facts[path.stem] = Running(path.stem, since)
        yield Batch(facts=self.only(facts))
