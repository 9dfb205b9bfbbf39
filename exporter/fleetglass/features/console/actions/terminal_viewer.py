"""Whoever watches a terminal, and how far behind they are."""

import asyncio
from collections.abc import AsyncIterator, Callable
from enum import IntEnum

# Output that a viewer may leave unconfirmed before the program has to wait. It is also what a
# browser still has to draw after Ctrl-C.
WINDOW_BYTES = 128 << 10
# A viewer that holds the program up for this long is let go, so that an agent works on.
STALL_SECONDS = 30


class CloseCode(IntEnum):
    """Why a viewer gets no more. These are also the codes that its socket closes with."""

    ENDED = 4000
    TAKEN_OVER = 4001
    STALLED = 4002


class Viewer:
    def __init__(self, caught_up: Callable[[], None]) -> None:
        self.close_code: CloseCode | None = None
        self._caught_up = caught_up
        self._unsent = bytearray()
        self._unconfirmed = 0
        self._news = asyncio.Event()

    @property
    def is_behind(self) -> bool:
        return len(self._unsent) + self._unconfirmed >= WINDOW_BYTES

    def add(self, output: bytes | bytearray) -> None:
        self._unsent += output
        self._news.set()

    def confirm(self, count: int) -> None:
        """The viewer has drawn this many more bytes."""
        self._unconfirmed = max(self._unconfirmed - count, 0)
        self._news.set()
        self._caught_up()

    def close(self, why: CloseCode) -> None:
        self.close_code = self.close_code or why
        self._news.set()

    async def output(self) -> AsyncIterator[bytes]:
        while self._unsent or not self.close_code:
            if self._unsent:
                output, self._unsent = bytes(self._unsent), bytearray()
                self._unconfirmed += len(output)
                yield output
                continue
            self._news.clear()
            try:
                async with asyncio.timeout(STALL_SECONDS if self.is_behind else None):
                    await self._news.wait()
            except TimeoutError:
                self.close(CloseCode.STALLED)
