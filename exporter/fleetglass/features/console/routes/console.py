"""The console: a grid of terminals."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from fleetglass.core.errors import NotFound
from fleetglass.features.coding.actions import clients
from fleetglass.features.console.actions.terminals import MAX_TERMINALS, Seat, Terminals
from fleetglass.features.console.routes.terminal_socket import GONE, carry
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import Order
from fleetglass.sidecar.templating import fragment

PAGE = Page(
    "/console",
    "Console",
    "/fragments/console",
    listed=True,
    scripts=("console.js",),
    styles=("vendor/xterm.css", "console.css"),
    inline_styles=True,
)


class ClientRow(BaseModel):
    id: str
    title: str
    can_chat: bool
    # The program that has to be installed first.
    missing: str | None


class TerminalRow(BaseModel):
    id: str
    title: str
    busy: bool
    attached: bool
    exit_code: int | None


class Opening(Order):
    # A client's id. Without one, a login shell.
    chat: str = ""


class Closing(Order):
    id: str


class Broadcast(Order):
    line: str


def client_rows(sidecar: Sidecar) -> list[ClientRow]:
    with sidecar.view() as view:
        known = clients.clients(view)
    absent = clients.missing(known)
    return [
        ClientRow(
            id=each.id,
            title=each.title,
            can_chat=each.can_chat,
            missing=each.words[0] if each.words[0] in absent else None,
        )
        for each in known
    ]


def terminals_of(sidecar: Sidecar) -> Terminals:
    """For any feature that opens one, so that the limit is shared."""
    if sidecar not in _TERMINALS:
        _TERMINALS[sidecar] = Terminals(sidecar.settings, sidecar.changes.notify)
    return _TERMINALS[sidecar]


_TERMINALS: dict[Sidecar, Terminals] = {}


def feature(sidecar: Sidecar) -> Feature:
    router, terminals = APIRouter(tags=["console"]), terminals_of(sidecar)

    def find_client(id: str) -> clients.Client:
        with sidecar.view() as view:
            return clients.known_client(view, id)

    @router.get("/api/clients")
    def list_clients() -> list[ClientRow]:
        """What a terminal can chat with, and what a pipe's step can be."""
        return client_rows(sidecar)

    @router.get("/api/terminals")
    async def list_terminals() -> list[TerminalRow]:
        """Oldest first."""
        return [_row(id, seat) for id, seat in terminals.seats.items()]

    @router.post("/api/terminals")
    async def open_terminal(request: Request, asked: Opening) -> TerminalRow:
        """Start a shell or a chat. docs/console.md describes its socket."""
        with sidecar.audited(request, "terminal.open", asked.chat or "shell"):
            if asked.chat:
                client = await run_in_threadpool(find_client, asked.chat)
                id = terminals.open(client.title, clients.chat(client, sidecar.settings))
            else:
                id = terminals.open()
            return _row(id, terminals.find(id))

    @router.post("/api/terminals/close", status_code=204)
    async def close_terminal(request: Request, asked: Closing) -> None:
        """End it, and all that it started."""
        with sidecar.audited(request, "terminal.close", asked.id):
            await terminals.close(asked.id)

    @router.post("/api/terminals/broadcast")
    async def broadcast(request: Request, asked: Broadcast) -> dict[str, int]:
        """Type a line into every running terminal. It may be a password, so it is not recorded."""
        with sidecar.audited(request, "terminal.broadcast", " ".join(terminals.seats)):
            return {"terminals": terminals.broadcast(asked.line)}

    @router.websocket("/api/terminals/socket")
    async def attach(socket: WebSocket, id: str = "") -> None:
        await socket.accept()
        # The page may leave at any point.
        with suppress(WebSocketDisconnect):
            try:
                with sidecar.audited(socket, "terminal.attach", id):
                    terminal = terminals.find(id).terminal
            except NotFound:
                await socket.close(GONE)
            else:
                await carry(socket, terminal)

    @router.get("/fragments/console", include_in_schema=False)
    def page(agent: str = "") -> Response:
        chats = [row for row in client_rows(sidecar) if row.can_chat]
        trusting = sidecar.settings.trust_all_tools
        return fragment(
            "console.html", chats=chats, agent=agent, limit=MAX_TERMINALS, trusting=trusting
        )

    async def stop() -> None:
        await _TERMINALS.pop(sidecar).close_all()

    return Feature(router, (PAGE,), start=terminals.start, stop=stop)


def _row(id: str, seat: Seat) -> TerminalRow:
    attached, code = bool(seat.terminal.viewer), seat.terminal.exit_code
    return TerminalRow(id=id, title=seat.title, busy=seat.busy, attached=attached, exit_code=code)
