"""A terminal over a WebSocket."""

import asyncio
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import WebSocket, WebSocketDisconnect

from fleetglass.core.errors import Conflict
from fleetglass.features.console.actions.terminal import Terminal
from fleetglass.features.console.actions.terminal_viewer import Viewer
from fleetglass.sidecar.guard import REFUSED

# The close code for a terminal that no longer exists.
GONE = 4404

Cells = Annotated[int, msgspec.Meta(ge=1, le=2000)]


class Control(msgspec.Struct):
    """A text message from the page. Its binary messages are keys."""

    drawn: Annotated[int, msgspec.Meta(ge=0)] = 0
    size: tuple[Cells, Cells] | None = None


async def carry(socket: WebSocket, terminal: Terminal) -> None:
    replay, viewer = terminal.attach()

    async def send() -> None:
        with suppress(WebSocketDisconnect):
            await socket.send_bytes(replay)
            async for output in viewer.output():
                await socket.send_bytes(output)

    sending = asyncio.create_task(send())
    taking = asyncio.create_task(_take_input(socket, terminal, viewer))
    try:
        await asyncio.wait([sending, taking], return_when=asyncio.FIRST_COMPLETED)
    finally:
        terminal.detach(viewer)
        sending.cancel()
        taking.cancel()
    if taking.done() and not taking.cancelled():
        if objection := taking.result():
            await socket.close(REFUSED, objection)
    elif viewer.close_code:
        await socket.close(viewer.close_code)


async def _take_input(socket: WebSocket, terminal: Terminal, viewer: Viewer) -> str:
    """Until the page leaves, or sends something that is refused. Returns why it was."""
    try:
        while (message := await socket.receive())["type"] == "websocket.receive":
            if (keys := message.get("bytes")) is not None:
                terminal.type(keys)
                continue
            control = msgspec.json.decode(message["text"], type=Control)
            viewer.confirm(control.drawn)
            if control.size:
                terminal.resize(*control.size)
    except Conflict as error:
        return str(error)
    except (msgspec.MsgspecError, RecursionError):
        return "That message is not understood. See docs/console.md."
    return ""
