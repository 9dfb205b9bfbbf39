"""Notifies waiters in the server's event loop that something has changed, from any thread."""

import asyncio
from contextlib import suppress


class Changes:
    """Nothing is queued for a listener, so one that stalls costs nothing."""

    def __init__(self) -> None:
        self.version = 0
        self._next = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()

    def notify(self) -> None:
        # The loop is closed once the server has stopped.
        with suppress(RuntimeError):
            if self._loop:
                self._loop.call_soon_threadsafe(self._advance)

    async def after(self, version: int) -> int:
        """The present version, as soon as it is not the given one."""
        if version == self.version:
            await self._next.wait()
        return self.version

    def _advance(self) -> None:
        self.version += 1
        passed, self._next = self._next, asyncio.Event()
        passed.set()
