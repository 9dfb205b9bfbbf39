"""The coding sessions of a recorded run, as the notes that book them to its job and trace."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, require_fit
from fleetglass.core.files.spooled_values import SPAN_ID_BYTES, id_of, require_period
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.base import identity
from fleetglass.core.records.kinds import AnyRecord
from fleetglass.features.coding.records.sessions import LAUNCH_LEAD, Launch, RunnerReport, workplace
from fleetglass.features.coding.records.usage import Usage
from fleetglass.features.coding.sources.transcripts.names import project_of
from fleetglass.features.jobs.records.spooled import (
    HEARTBEAT,
    ClientEvent,
    Joined,
    Left,
    RunEnd,
    RunStart,
    Spent,
)

# About 200,000 sessions.
MAX_FILE_BYTES = 64 << 20
# No real count or price nears this, and within it sums cannot overflow.
MAX_COUNT = 10**15

_EVENT = msgspec.json.Decoder(ClientEvent)


class RunSessions:
    def __init__(self, path: Path, start: RunStart, roots: Callable[[], list[Path]]) -> None:
        """`roots` gives the folders whose transcripts are read."""
        self._start, self._roots = start, roots
        self._trace_id, self._span_id = bytes.fromhex(path.stem), bytes.fromhex(start.span_id)
        stat = path.stat()
        require_fit(stat, MAX_FILE_BYTES)
        self._touched = modified_at(stat.st_mtime_ns)
        self._text = path.read_bytes()
        # A last line without its end is still being written.
        self.size = self._text.rfind(b"\n") + 1

    def notes(self, offset: int) -> list[AnyRecord]:
        return [note for event in self._events(offset) for note in self._notes_of(event)]

    def last_notes(self, end: RunEnd | None) -> list[AnyRecord]:
        """A session that outlasts the run is not watched, so what it does later is nobody's."""
        latest = {event.session: event for event in self._events(0) if not isinstance(event, Spent)}
        at = self._start.at + end.duration if end else self._touched + HEARTBEAT
        still_open = (event for event in latest.values() if isinstance(event, Joined))
        return [self._launch(Left(event.session, max(at, event.at + 1))) for event in still_open]

    def _events(self, offset: int) -> list[ClientEvent]:
        return list(filter(None, map(_event, self._text[offset : self.size].splitlines())))

    def _notes_of(self, event: ClientEvent) -> list[AnyRecord]:
        if not isinstance(event, Spent):
            return [self._launch(event)]
        project = project_of(event.folder)
        report = RunnerReport(
            key=identity(f"report {self._trace_id.hex()} {event!r}"),
            at=event.at,
            session=event.session,
            client=event.client,
            project=project,
            job=self._start.job,
            model=event.model,
            usage=Usage._make(event.usage),
            stated=event.stated,
        )
        # A transcript knows better where its session began.
        if event.saved_in and self._is_read(Path(event.saved_in)):
            return [report]
        return [workplace(event.session, event.at, project, event.folder), report]

    def _is_read(self, home: Path) -> bool:
        return any(home in (root, root.parent) for root in self._roots())

    def _launch(self, event: Joined | Left) -> Launch:
        key = identity(f"launch {self._trace_id.hex()} {event!r}")
        # Intake backdates a launch by LAUNCH_LEAD, as hooks are late. This one is not, so undo it.
        launch = Launch(key, event.at + LAUNCH_LEAD, event.session, trace_id=b"", span_id=b"")
        if isinstance(event, Joined):
            launch.trace_id, launch.job = self._trace_id, self._start.job
            launch.span_id = bytes.fromhex(event.span_id) or self._span_id
        return launch


def _event(line: bytes) -> ClientEvent | None:
    """None for a line that a power cut or the disk has damaged."""
    try:
        event: ClientEvent = _EVENT.decode(line)
        require_period(event.at)
        if isinstance(event, Joined):
            id_of(event.span_id, 0, SPAN_ID_BYTES)
    except UNREADABLE:
        return None
    counts = (*event.usage, event.stated or 0) if isinstance(event, Spent) else ()
    return event if all(0 <= count <= MAX_COUNT for count in counts) else None
