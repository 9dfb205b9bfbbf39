"""Records that our own commands and the sidecar left in the spool."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, files_in, flaw, require_fit
from fleetglass.core.files.spooled_values import require_period, require_storable
from fleetglass.core.pipeline.source import Batch, Changed, Source, Watch
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyRecord

FOLDER = "records"
SUFFIX = ".msgpack"
FILES_AT_ONCE = 1000


class Dropped(Source[int]):
    name = "actions"

    def watches(self) -> list[Watch]:
        return [Watch(self.settings.spool / FOLDER, (SUFFIX,))]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[int]]:
        paths = sorted(map(Path, files_in(self.settings.spool / FOLDER, SUFFIX)))
        yield Batch(facts=dict.fromkeys(set(self.memory.facts) - {path.name for path in paths}))
        for start in range(0, len(paths), FILES_AT_ONCE):
            batch, taken = Batch[int](), []
            for path in paths[start : start + FILES_AT_ONCE]:
                try:
                    batch.records += _records(path)
                    taken.append(path)
                except UNREADABLE as error:
                    batch.facts[path.name] = flaw(path, error)
            yield batch
            for path in taken:
                path.unlink()


def _records(path: Path) -> list[AnyRecord]:
    require_fit(path.stat())
    records = msgspec.msgpack.decode(path.read_bytes(), type=list[AnyRecord])
    for record in records:
        require_storable(record.key)
        if record.at is not None:
            require_period(record.at)
    return records
