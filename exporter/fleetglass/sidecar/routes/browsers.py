"""What every page asks for: whose machine this is, notice of changes, and a way to sign out."""

import asyncio
from contextlib import suppress

from fastapi import Request, WebSocket, WebSocketDisconnect

from fleetglass import __version__
from fleetglass.sidecar.perimeter import bearer
from fleetglass.sidecar.section import Section, Sidecar


def section(sidecar: Sidecar) -> Section:
    router = Section("sidecar")

    @router.get("/api/about")
    async def about() -> dict[str, str]:
        """The `machine`, as in the `instance` label, and the `version`."""
        return {"machine": sidecar.ledger.machine, "version": __version__}

    @router.post("/api/sign-out", status_code=204)
    def sign_out(request: Request) -> None:
        """End the session that makes this request."""
        with sidecar.audited(request, "session.end", ""):
            sidecar.sign_in.sessions.use_up(bearer(request.scope))

    @router.websocket("/api/changes")
    async def changes(socket: WebSocket) -> None:
        """Each message is answered at the next change, so none piles up for a stalled page."""

        async def announce(seen: int) -> int:
            version = await sidecar.changes.after(seen)
            with suppress(WebSocketDisconnect):
                await socket.send_text(str(version))
            return version

        await socket.accept()
        telling = asyncio.create_task(announce(-1))
        try:
            while (await socket.receive())["type"] == "websocket.receive":
                if telling.done():
                    telling = asyncio.create_task(announce(telling.result()))
        finally:
            telling.cancel()

    return router
