import asyncio
import time

from fleetglass.core.settings import Settings
from fleetglass.features.console.actions import terminal_viewer
from fleetglass.features.console.actions.terminal_viewer import CloseCode
from fleetglass.features.console.actions.terminals import Terminals

MINUTE, HOUR = 60, 3600


def using(tmp_path, scenario):
    async def run():
        terminals = Terminals(Settings(home=tmp_path), lambda: None)
        try:
            await asyncio.wait_for(scenario(terminals), 90)
        finally:
            await terminals.close_all()

    asyncio.run(run())


def test_unwatched_shells_expire_after_15_minutes_and_busy_ones_after_8_hours(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SHELL", "/bin/sh")

    async def scenario(terminals):
        idle, busy, watched = (terminals.open() for _ in range(3))
        chat = terminals.open("chat", ["cat"])
        began = time.monotonic()
        terminals.find(watched).terminal.attach()
        terminals.find(idle).terminal.type(b"touch ~/ready\r")
        # A terminal also counts as busy until its shell has started, so the job itself must tell.
        terminals.find(busy).terminal.type(b"(touch ~/begun; sleep 600)\r")
        while not all((tmp_path.home() / name).exists() for name in ("ready", "begun")):
            await asyncio.sleep(0.02)
        while terminals.find(idle).busy:
            await asyncio.sleep(0.02)
        for later, left in [
            (14 * MINUTE, {idle, busy, chat, watched}),
            (15 * MINUTE, {busy, chat, watched}),
            (8 * HOUR - MINUTE, {busy, chat, watched}),
            (8 * HOUR, {watched}),
        ]:
            await terminals.expire(began + later)
            assert set(terminals.by_id) == left

    using(tmp_path, scenario)


def test_a_stalled_viewer_is_let_go_and_the_program_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(terminal_viewer, "STALL_SECONDS", 0.1)

    async def scenario(terminals):
        id = terminals.open("flood", ["head", "-c", "3000000", "/dev/zero"])
        terminal = terminals.find(id).terminal
        _, viewer = terminal.attach()
        received = sum([len(output) async for output in viewer.output()])
        assert (viewer.close_code, terminal.exit_code) == (CloseCode.STALLED, None)
        assert received < 200_000
        terminal.detach(viewer)
        while terminal.exit_code is None:
            await asyncio.sleep(0.02)
        assert terminal.exit_code == 0

    using(tmp_path, scenario)
