"""Reading a spool that the hook has filled into the ledger."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.hook import installed, tool_event, waiting
from benchmarks.processes import timed
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.live import Presence

SESSIONS = 20


def figures(bench: Bench) -> Iterator[Figure]:
    state, calls = bench.folder(), bench.size(5000)
    hook, settings = installed(state), Settings(home=state)
    for call in range(calls):
        for name in ("PreToolUse", "PostToolUse"):
            timed(hook, tool_event(name, f"session-{call % SESSIONS}", call))
    events = len(waiting(state))
    yield Figure(
        "Hook events dropped by a half-full spool", 2 * calls - events, "", target=("≤", 0)
    )

    with Ledger(settings) as ledger:
        reader = Reader(settings, ledger, ["record", "hooks"])
        began = time.perf_counter()
        while reader.step(wall_clock()):
            pass
        seconds = time.perf_counter() - began
        assert not waiting(state), ledger.read_status["hooks"].error
        assert not ledger.flaws("hooks"), ledger.flaws("hooks")
        assert len(ledger.facts("hooks").of_kind(Presence)) == min(calls, SESSIONS)
    yield Figure(f"Drain {events:,} hook events", events / seconds, "events/s", target=("≥", 5000))
