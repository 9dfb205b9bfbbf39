"""Opening a transcript, which its client may have compressed."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

COMPRESSED = ".zst"
# Transcripts shrink to about a tenth. A file that unpacks to more than this is no transcript.
MAX_GROWTH = 1000
ALWAYS_ALLOWED_BYTES = 64 << 20


class DamagedError(Exception):
    """The rest of the file cannot be unpacked, and trying again will not help."""


@contextmanager
def open_transcript(path: str) -> Iterator[io.BufferedReader]:
    """Damage is raised on leaving, so that all that came before it can be read."""
    with open(path, "rb") as file:
        if not path.endswith(COMPRESSED):
            yield file
            return
        unpacked = _Unpacked(file)
        yield io.BufferedReader(unpacked)
        if unpacked.damage:
            raise DamagedError(f"could not be unpacked to its end: {unpacked.damage}")


class _Unpacked(io.RawIOBase):
    """A stream that ends at the first damage, and seeks only forwards."""

    def __init__(self, file: BinaryIO) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        self._stream, self._errors = zstd.ZstdFile(file), (zstd.ZstdError, EOFError)
        self._limit = max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * os.fstat(file.fileno()).st_size)
        self._offset, self.damage = 0, ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._offset > self._limit:
            self.damage = f"it grows more than {MAX_GROWTH:,} times"
        try:
            size = 0 if self.damage else int(self._stream.readinto1(buffer))
        except self._errors as error:
            size, self.damage = 0, str(error)
        self._offset += size
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + self._offset if whence == io.SEEK_CUR else offset
        if target < self._offset:
            raise io.UnsupportedOperation("cannot seek backwards in a compressed file")
        while self._offset < target and self.read(min(target - self._offset, 1 << 20)):
            pass
        return self._offset
