"""The dashboard on a terminal, redrawn until the user leaves."""

import os
import select
import shutil
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.text import Text

from fleetglass.top.panels import Panels
from fleetglass.top.render import render

FALLBACK_SIZE = os.terminal_size((120, 40))
# How soon a resize is followed.
RESIZE_SECONDS = 0.1
_CLEAR_LINE, _CLEAR_BELOW = "\x1b[2K", "\x1b[J"


def size() -> tuple[int, int | None]:
    """The width, and the height if there is a terminal to have one."""
    if not sys.stdout.isatty():
        return shutil.get_terminal_size(FALLBACK_SIZE).columns, None
    # Not COLUMNS and LINES, which would go on saying the same after a resize.
    columns, lines = os.get_terminal_size()
    return columns or FALLBACK_SIZE.columns, lines or FALLBACK_SIZE.lines


def coloured(lines: list[Text], width: int) -> list[str]:
    """With colour codes, unless this is no terminal or NO_COLOR is set."""
    console = Console(width=width, height=len(lines))
    with console.capture() as captured:
        console.print(Text("\n").join(lines), no_wrap=True, overflow="ellipsis")
    return captured.get().splitlines()


def show(next_page: Callable[[], Panels], seconds: float, drawn: Callable[[], None]) -> None:
    """Returns when `q` is pressed."""
    with _keyboard() as keys, Console().screen():
        sys.stdout.write("Reading...")
        sys.stdout.flush()
        while True:
            page, shown_at = next_page(), None
            due = time.monotonic() + seconds
            while shown_at is None or time.monotonic() < due:
                if (now_at := size()) != shown_at:
                    _draw(page, *now_at)
                    drawn()
                    shown_at = now_at
                pause = min(max(due - time.monotonic(), 0), RESIZE_SECONDS)
                if select.select(keys, [], [], pause)[0]:
                    typed = os.read(keys[0], 1024)
                    if not typed or b"q" in typed:
                        return


def _draw(page: Panels, width: int, height: int | None) -> None:
    # Over the last frame and in one write, which does not flicker.
    lines = coloured(render(page, width, height).lines, width)
    below = f"\n{_CLEAR_BELOW}" if height and len(lines) < height else ""
    sys.stdout.write(f"\x1b[H{_CLEAR_LINE}" + f"\n{_CLEAR_LINE}".join(lines) + below)
    sys.stdout.flush()


@contextmanager
def _keyboard() -> Iterator[list[int]]:
    """What to read single keys from, which is nothing where input is not a terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield []
        return
    keys = sys.stdin.fileno()
    modes = termios.tcgetattr(keys)
    try:
        tty.setcbreak(keys)
        yield [keys]
    finally:
        # The terminal may have been closed.
        with suppress(termios.error):
            termios.tcsetattr(keys, termios.TCSAFLUSH, modes)
