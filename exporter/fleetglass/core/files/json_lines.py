"""Logs with a JSON object to a line, in which a bad line costs only itself."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from fleetglass.core.files import tail
from fleetglass.core.files.documents import UNREADABLE, cause_of, in_words

T = TypeVar("T")

# Forge's limit for a request, so a captured one still fits. Other logs' lines are far shorter.
MAX_LINE_BYTES = 2 << 20


class Page(NamedTuple, Generic[T]):
    values: list[T]
    cursor: tail.Cursor
    # What was wrong with the last line that was skipped.
    problem: str


def pages(
    file: tail.File, cursor: tail.Cursor, parse: Callable[[bytes], T | None]
) -> Iterator[Page[T]]:
    """The whole lines after a place. `parse` gives None for one that is of no interest."""
    for chunk, after in tail.read_lines(file, cursor, False, MAX_LINE_BYTES):
        lines, values, skipped = chunk.split(b"\n"), [], None
        first = cursor.lines + (not cursor.torn)
        if cursor.torn or after.torn:
            lines[0], skipped = b"", (first, f"longer than {in_words(MAX_LINE_BYTES)}")
        for number, line in enumerate(lines, first):
            try:
                if line.strip(b"\0\t\r ") and (value := parse(line)) is not None:
                    values.append(value)
            except UNREADABLE as error:
                skipped = number, cause_of(error)
        cursor = after
        yield Page(values, after, "line {} is skipped: {}".format(*skipped) if skipped else "")


def text_of(line: bytes) -> str:
    """Without a byte order mark, or the NULs that truncation in place leaves."""
    return line.strip(b"\0").decode(errors="replace").removeprefix("\ufeff")
