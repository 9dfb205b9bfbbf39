"""The delivery worker's last cycle and last error, from its own log and the supervisor's."""

import re
from contextlib import suppress
from pathlib import Path

from fleetglass.core.files import tail
from fleetglass.core.files.documents import files_in
from fleetglass.features.work.records.handoffs import HandoffWorker
from fleetglass.features.work.sources.work_fields import moment

WORKER_LOG = "a2a-queue-worker-"
SUPERVISOR_LOG = "supervisor.log"

_TIME = rb"(?m)^\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]? +"
_CYCLE = b"END started="
_ERROR = b"WARNING A2A_DRAIN: worker error="


class WorkerLogs:
    def __init__(self) -> None:
        # For each log: how far it has been searched, and the time and text found last.
        self._searched: dict[Path, tuple[tail.Cursor, tuple[int, str] | None]] = {}

    @staticmethod
    def concerns(path: Path) -> bool:
        return path.name == SUPERVISOR_LOG or path.name.startswith(WORKER_LOG)

    def read(self, logs: Path) -> HandoffWorker:
        worker = HandoffWorker()
        own = (Path(entry) for entry in files_in(logs, ".log") if entry.name.startswith(WORKER_LOG))
        # Their names end in the date. Today's has no cycle until the first one ends.
        for path in sorted(own, reverse=True):
            if cycle := self._last(path, _CYCLE, rb"\d{1,9}"):
                worker.cycled, worker.started = cycle[0], int(cycle[1])
                break
        if error := self._last(logs / SUPERVISOR_LOG, _ERROR, rb".*"):
            worker.failed, worker.error = error
        return worker

    def _last(self, path: Path, words: bytes, value: bytes) -> tuple[int, str] | None:
        if not path.is_file():
            return None
        cursor, found = self._searched.get(path, (tail.Cursor(), None))
        # One that cannot be read is reported among the logs.
        with suppress(OSError), path.open("rb") as file:
            start = cursor if tail.continues(file, cursor) else tail.Cursor()
            for chunk, reached in tail.read_lines(file, start, finished=False):
                cursor = reached
                lines = (
                    re.findall(b"%s%s(%s)" % (_TIME, words, value), chunk) if words in chunk else []
                )
                for stamp, zone, said in lines[-1:]:
                    if at := moment((stamp + zone).decode()):
                        found = at, said.decode(errors="replace")
        self._searched[path] = cursor, found
        return found
