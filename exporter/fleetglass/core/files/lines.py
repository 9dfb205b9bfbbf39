"""A JSON Lines file as typed values, a chunk at a time."""

import codecs
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, BinaryIO, Generic, TypeVar

import msgspec

from fleetglass.core.files.compressed import COMPRESSED, DamagedError, open_transcript
from fleetglass.core.files.tail import MARK_BYTES, Cursor
from fleetglass.core.records.clock import Millis

T = TypeVar("T")

# A bound that no real count nears, and within which sums cannot overflow.
Count = Annotated[int, msgspec.Meta(ge=0, le=10**11)] | None
# Without its zone, a time could belong to either of two days.
Time = Annotated[datetime, msgspec.Meta(tz=True)] | None

# Small enough that a chunk and its values stay in the processor's cache.
CHUNK_BYTES = 128 << 10
# Ten times the longest line seen. A longer one is skipped without being held in memory.
MAX_LINE_BYTES = 32 << 20
# Decoded, a value can take thirty times its size. This keeps the densest JSON under 300 MB.
MAX_VALUES = 3_000_000
# How far from its end a file is searched. Tool results can put megabytes after a reply.
MAX_BACKWARD_BYTES = 64 << 20
# No reply is this long, so that search passes over a longer line without holding it.
MAX_BACKWARD_LINE_BYTES = 2 << 20
# A compressed file is searched from its start, and only this many finds are kept.
LAST_KEPT = 64

_MILLISECOND = timedelta(milliseconds=1)
# Half a millisecond early, so that dividing rounds. This is twice as quick as `timestamp()`.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC) - _MILLISECOND / 2
_BAD = (msgspec.MsgspecError, UnicodeDecodeError, RecursionError)
# Clients cut text to length in UTF-16, which can leave half of a character. JSON forbids that.
_HALF = re.compile(
    rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


def millis(time: datetime | None) -> Millis:
    """Zero for none, and for the placeholders that lie before 1970."""
    return (time - _EPOCH) // _MILLISECOND if time and time.year >= 1970 else 0


def mended(text: bytes) -> bytes:
    """JSON without a byte order mark, the NULs that a crash leaves, and broken characters."""
    text = text.removeprefix(codecs.BOM_UTF8).strip(b"\0")
    # In pieces, because one emoji makes a whole `str` take four bytes for each character.
    pieces = (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))
    text = b"".join(map(str.encode, codecs.iterdecode(pieces, "utf-8", "replace")))
    return without_lone_surrogates(text)


def without_lone_surrogates(text: bytes) -> bytes:
    """JSON with `?` for each escape that is half of a character."""
    return _HALF.sub(lambda escape: escape[1] or b"?", text)


def is_denser(text: bytes, values: int) -> bool:
    """Whether JSON may hold more values than that. Commas and brackets in strings count too."""
    return len(text) > values and sum(map(text.count, b"{[,")) > values


def excess(text: bytes) -> str:
    """Why some JSON is too dense to decode, if it is."""
    if is_denser(text, MAX_VALUES):
        return f"more than {MAX_VALUES:,} commas and opening brackets"
    return ""


class Lines(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        # Not strict, because a gateway may write a count as 12.0 or "12".
        self._decoder = msgspec.json.Decoder(kind, strict=False)

    def read(self, file: BinaryIO, cursor: Cursor) -> Iterator[tuple[list[T], Cursor, str]]:
        """Values, the place after them, and what was wrong with a line that had to be skipped.

        It never seeks backwards, which a compressed file cannot do.
        """
        offset = cursor.offset
        file.seek(max(offset - MARK_BYTES, 0))
        mark, torn = file.read(min(offset, MARK_BYTES)), b""
        while chunk := torn + file.read(CHUNK_BYTES - len(torn)):
            size, problem = chunk.rfind(b"\n") + 1, ""
            if size:
                values, problem = self._decode(memoryview(chunk)[:size])
                mark, torn = _marked(mark, chunk[max(size - MARK_BYTES, 0) : size]), chunk[size:]
            else:
                chunk += file.readline(MAX_LINE_BYTES - len(chunk))
                size, mark, torn = len(chunk), _marked(mark, chunk), b""
                if size == MAX_LINE_BYTES:
                    while not chunk.endswith(b"\n") and (chunk := file.readline(CHUNK_BYTES)):
                        size, mark = size + len(chunk), _marked(mark, chunk)
                    values, problem = [], f"longer than {MAX_LINE_BYTES >> 20} MiB"
                elif problem := excess(chunk):
                    values = []
                else:
                    values, problem = self._decode(memoryview(chunk))
                # A last line without its line end is torn, unless it is whole JSON.
                if problem and not chunk.endswith(b"\n"):
                    return
            problem = problem and f"a line after byte {offset:,} was skipped: {problem}"
            offset += size
            yield values, Cursor(offset, zlib.crc32(mark)), problem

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
        with suppress(*_BAD):
            return self._decoder.decode_lines(chunk), ""
        values, problem = [], ""
        for line in bytes(chunk).split(b"\n"):
            try:
                values += self._decoder.decode_lines(mended(line))
            except _BAD as error:
                problem = problem or str(error)
        return values, problem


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
