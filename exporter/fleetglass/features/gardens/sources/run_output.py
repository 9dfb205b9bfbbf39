"""A run's `events.jsonl`: its driver's raw output, which carries no times."""

from contextlib import suppress
from pathlib import Path

import msgspec

from fleetglass.core.files import tail
from fleetglass.core.files.stamps import modified_at
from fleetglass.core.records.clock import Millis
from fleetglass.features.gardens.sources.files import END_BYTES, last_lines, objects
from fleetglass.features.gardens.sources.formats import DriverLine

_LINE = msgspec.json.Decoder(DriverLine, strict=False)


class RunOutput:
    """Follows the output of a run that is under way, reading each byte once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cursor = tail.Cursor()
        self.modified: Millis | None = None
        self.events = 0

    def catch_up(self) -> None:
        with suppress(OSError):
            if not self._path.is_file():
                return
            with self._path.open("rb") as file:
                self.modified = modified_at(self._path.stat().st_mtime_ns)
                if not tail.continues(file, self._cursor):
                    self._cursor, self.events = tail.Cursor(), 0
                for chunk, cursor in tail.read_lines(file, self._cursor, finished=True):
                    # The rest of a line that has been counted is not another event.
                    lines = chunk.split(b"\n")[bool(self._cursor.torn) :]
                    self.events += sum(1 for line in lines if line.strip())
                    self._cursor = cursor


def session_of(path: Path) -> str:
    """The client's own id for the session, which its first or its last lines give."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            start = file.read(END_BYTES)
    except OSError:
        return ""
    end = last_lines(path) if len(start) == END_BYTES else []
    named = (
        line.thread_id or line.session_id for _, line in objects(start.split(b"\n") + end, _LINE)
    )
    return next(filter(None, named), "")


def errors_in(path: Path) -> list[str]:
    """Only what the driver reports as an error: the rest is prompts and replies."""
    errors = []
    for _, line in objects(last_lines(path), _LINE):
        if line.type in ("error", "turn.failed") or (line.type == "result" and line.is_error):
            said = line.error or line.message or line.result
            if said := said.get("message") if isinstance(said, dict) else said:
                errors.append(f"error: {said}")
    return errors
