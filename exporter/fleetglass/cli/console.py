"""What a command says while it works. It all goes to stderr."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fleetglass.core.errors import printable

# Work that ends sooner shows no progress. Without a terminal, a line comes this often.
QUIET_SECONDS = 1.0
LINE_SECONDS = 5.0
_CLEAR_LINE = "\r\x1b[K"


def say(text: str) -> None:
    _show((_CLEAR_LINE if sys.stderr.isatty() else "") + printable(text) + "\n")


def _show(text: str) -> None:
    # A closed terminal, or a log file on a full disk, must not stop the work.
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"fleetglass: {record.getMessage()}")


class Progress:
    """Call it with a task and how much is done, and with no task once there is nothing to do."""

    def __init__(self) -> None:
        self._due: float | None = None
        self._showing = False

    def __call__(self, task: str, done: float) -> None:
        now = time.monotonic()
        if not task:
            if self._showing:
                _show(_CLEAR_LINE)
            self._due, self._showing = None, False
        elif self._due is None:
            self._due = now + QUIET_SECONDS
        elif now >= self._due and sys.stderr.isatty():
            bar = ("━" * round(30 * done)).ljust(30, "·")
            _show(f"{_CLEAR_LINE}{task} {bar} {done:.0%}")
            self._due, self._showing = now + 0.1, True
        elif now >= self._due:
            say(f"{task}: {done:.0%}")
            self._due = now + LINE_SECONDS


@contextmanager
def reporting() -> Iterator[Progress]:
    """Show the exporter's messages and progress."""
    log, handler, progress = logging.getLogger("fleetglass"), _Handler(), Progress()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield progress
    finally:
        progress("", 1)
        log.removeHandler(handler)
