"""JSON Lines files, in which a bad line costs only itself.

A log may be cut down in place, so `pages` follows it with `tail`, whose cursor can find its line
again. A transcript only grows, and is large or compressed, so `JsonLines` never goes back in it.
"""

import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from io import BytesIO
from typing import BinaryIO, Generic, NamedTuple, TypeVar

import msgspec

from fleetglass.core.files import tail
from fleetglass.core.files.compressed import COMPRESSED, DamagedError, open_transcript
from fleetglass.core.files.documents import UNREADABLE, cause_of, in_words
from fleetglass.core.files.foreign_json import CHUNK_BYTES, excess, mended
from fleetglass.core.files.tail import MARK_BYTES, Cursor

T = TypeVar("T")
# Gives the values that it wants from some lines, or None to have all of them decoded.
Skim = Callable[[list[bytes]], list[T] | None]

# From 128 KiB on, the allocator takes each buffer from the system and gives it back.
READ_BYTES = 112 << 10
# Skimming does so little with each line that larger reads pay.
SKIMMED_READS = 4
# Of a log. Forge's limit for a request, so a captured one still fits. Others' are far shorter.
MAX_LINE_BYTES = 2 << 20
# Ten times the longest line seen. A longer one is skipped without being held in memory.
MAX_TRANSCRIPT_LINE_BYTES = 32 << 20
# How far from its end a file is searched. Tool results can put megabytes after a reply.
MAX_BACKWARD_BYTES = 64 << 20
# No reply is this long, so that search passes over a longer line without holding it.
MAX_BACKWARD_LINE_BYTES = 2 << 20
# A compressed file is searched from its start, and only this many finds are kept.
LAST_KEPT = 64


class LinesRead(NamedTuple, Generic[T]):
    values: list[T]
    cursor: Cursor
    # What was wrong with a line that had to be skipped.
    problem: str


def pages(
    file: tail.File, cursor: Cursor, parse: Callable[[bytes], T | None]
) -> Iterator[LinesRead[T]]:
    """The whole lines after a place. `parse` gives None for one that is of no interest."""
    for chunk, after in tail.read_lines(file, cursor, False, MAX_LINE_BYTES):
        lines, first = chunk.split(b"\n"), cursor.lines + (not cursor.torn)
        problem = ""
        if cursor.torn or after.torn:
            lines[0], problem = b"", f"longer than {in_words(MAX_LINE_BYTES)}"
        values, skipped = _parsed(lines, parse)
        index, problem = skipped[-1] if skipped else (0, problem)
        cursor = after
        yield LinesRead(values, after, problem and f"line {first + index} is skipped: {problem}")


def text_of(line: bytes) -> str:
    """Without a byte order mark, or the NULs that truncation in place leaves."""
    return line.strip(b"\0").decode(errors="replace").removeprefix("\ufeff")


class JsonLines(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        # Not strict, because a gateway may write a count as 12.0 or "12".
        self._decoder = msgspec.json.Decoder(kind, strict=False)

    def read(
        self, file: BinaryIO, cursor: Cursor, skim: Skim[T] | None = None
    ) -> Iterator[LinesRead[T]]:
        """It never seeks backwards, which a compressed file cannot do."""
        offset = cursor.offset
        file.seek(max(offset - MARK_BYTES, 0))
        mark, torn = file.read(min(offset, MARK_BYTES)), b""
        at_once = _skimmed_bytes() if skim else READ_BYTES
        while (block := file.read(at_once)) or torn:
            if end := block.rfind(b"\n") + 1:
                size, problem = len(torn) + end, ""
                values = skim(_lines(torn, block, end)) if skim else None
                if values is None:
                    values, problem = self._decode(memoryview(torn + block)[:size])
                mark = _marked(_marked(mark, torn), block[max(end - MARK_BYTES, 0) : end])
                torn = block[end:]
            else:
                chunk = torn + block
                chunk += file.readline(MAX_TRANSCRIPT_LINE_BYTES - len(chunk))
                size, mark, torn = len(chunk), _marked(mark, chunk), b""
                if size == MAX_TRANSCRIPT_LINE_BYTES:
                    while not chunk.endswith(b"\n") and (chunk := file.readline(CHUNK_BYTES)):
                        size, mark = size + len(chunk), _marked(mark, chunk)
                    values, problem = [], f"longer than {MAX_TRANSCRIPT_LINE_BYTES >> 20} MiB"
                elif problem := excess(chunk):
                    values = []
                else:
                    values, problem = self._decode(memoryview(chunk))
                # A last line without its line end is torn, unless it is whole JSON.
                if problem and not chunk.endswith(b"\n"):
                    return
            problem = problem and f"a line after byte {offset:,} was skipped: {problem}"
            offset += size
            yield LinesRead(values, Cursor(offset, zlib.crc32(mark)), problem)

    def values_in(self, lines: Iterable[bytes]) -> list[T] | None:
        """None if any of them is damaged."""
        try:
            return self._decoder.decode_lines(b"".join(lines))
        except UNREADABLE:
            return None

    def newest_first(self, path: str, wanted: Callable[[T], object]) -> Iterator[T]:
        """The wanted values near the end of a file."""
        last = deque[T](maxlen=LAST_KEPT)
        with suppress(DamagedError), open_transcript(path) as file:
            if path.endswith(COMPRESSED):
                for values, _, _ in self.read(file, Cursor()):
                    last.extend(filter(wanted, values))
            else:
                for line in _backwards(file):
                    yield from filter(wanted, reversed(self._decode(memoryview(line))[0]))
        yield from reversed(last)

    def _decode(self, chunk: memoryview) -> tuple[list[T], str]:
        with suppress(*UNREADABLE):
            return self._decoder.decode_lines(chunk), ""
        lines = bytes(chunk).split(b"\n")
        found, skipped = _parsed(lines, lambda line: self._decoder.decode_lines(mended(line)))
        return [value for values in found for value in values], skipped[0][1] if skipped else ""


def _skimmed_bytes() -> int:
    _keep_freed_memory()
    return SKIMMED_READS * READ_BYTES


@cache
def _keep_freed_memory() -> None:
    """Once glibc has been given back a buffer this large, it keeps the smaller ones for reuse."""
    bytes(2 << 20)


def _lines(torn: bytes, block: bytes, end: int) -> list[bytes]:
    """Those that end in a block, without copying all of it to put their start in front."""
    # This splits many times faster than `bytes.split` does.
    lines = BytesIO(block).readlines(end)
    lines[0] = torn + lines[0]
    return lines


def _parsed(
    lines: Iterable[bytes], parse: Callable[[bytes], T | None]
) -> tuple[list[T], list[tuple[int, str]]]:
    """Their values, and the index and cause of each that had to be skipped."""
    values, skipped = [], []
    for index, line in enumerate(lines):
        try:
            if line.strip(b"\0\t\r ") and (value := parse(line)) is not None:
                values.append(value)
        except UNREADABLE as error:
            skipped.append((index, cause_of(error)))
    return values, skipped


def _backwards(file: BinaryIO) -> Iterator[bytes]:
    end = file.seek(0, os.SEEK_END)
    floor, begun, too_long = max(end - MAX_BACKWARD_BYTES, 0), b"", False
    while end > floor:
        start = file.seek(max(end - CHUNK_BYTES, floor))
        begun, *lines = (file.read(end - start) + begun).split(b"\n")
        if too_long and lines:
            lines, too_long = lines[:-1], False
        yield from reversed(lines)
        if len(begun) > MAX_BACKWARD_LINE_BYTES:
            begun, too_long = b"", True
        end = start
    if not too_long:
        yield begun


def _marked(mark: bytes, more: bytes) -> bytes:
    """The last bytes that have been read."""
    return (mark + more[-MARK_BYTES:])[-MARK_BYTES:]
