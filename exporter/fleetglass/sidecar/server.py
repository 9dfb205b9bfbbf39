"""The HTTP server, in a thread beside the exporter's loop."""

import asyncio
import errno
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from fleetglass.core.errors import Problem

LOOPBACK = "127.0.0.1"
# The largest message that a socket takes: a long paste into a terminal.
MAX_MESSAGE_BYTES = 1 << 20
# A request's address and headers.
MAX_HEAD_BYTES = 64 << 10
# Sockets included. macOS gives a process 256 descriptors, and the ledger needs some of them.
MAX_CONNECTIONS = 200

_CROWDED = (
    b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: application/json"
    b'\r\n\r\n{"detail": "%d connections are open, which is the limit. Close some."}'
) % MAX_CONNECTIONS


class _Counted(H11Protocol):
    """Uvicorn's own limit and timeout begin with a request, so neither ends a silent connection."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.write(_CROWDED)
            transport.close()
        else:
            self._expect_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # Any byte ends the timeout, though it may be only part of a request's head.
        idle = self.cycle is None or self.cycle.response_complete
        if idle and self in self.connections:
            self._expect_request()

    def _expect_request(self) -> None:
        self._unset_keepalive_if_required()
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )


class _Server(uvicorn.Server):
    """Uvicorn looks ten times a second whether to stop, a quarter of an idle exporter's work."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping: Future[None] = Future()

    async def main_loop(self) -> None:
        stopping = asyncio.wrap_future(self.stopping)
        while not stopping.done():
            # This renews the Date header.
            await self.on_tick(0)
            await asyncio.wait([stopping], timeout=1)


def addresses(host: str) -> list[str]:
    """Where to listen. The sidecar is on loopback wherever else `/metrics` is."""
    if host == "0.0.0.0":
        return [host]
    return [LOOPBACK] if host in (LOOPBACK, "localhost") else [LOOPBACK, host]


def listen(port: int, address: str = LOOPBACK) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise Problem(f"Cannot listen on {address} ({error}). Check `host`.") from None
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"is closed to us ({error})"
        raise Problem(
            f"Port {port} {cause}. Choose another with --port or FLEETGLASS_PORT."
        ) from None


@contextmanager
def serving(app: ASGIApp, *listeners: socket.socket) -> Iterator[None]:
    for listener in listeners:
        # Connections inherit this. Without it, a small answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_level="error",
        lifespan="on",
        timeout_graceful_shutdown=2,
        # The peer's address decides what it may reach, so no header may stand in for it.
        proxy_headers=False,
        http=_Counted,
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )
    server = _Server(config)
    thread = threading.Thread(target=server.run, args=(list(listeners),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.stopping.set_result(None)
        thread.join()
