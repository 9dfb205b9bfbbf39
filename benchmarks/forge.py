"""The first reading of a Forge agent's long log, and the next one after a further turn."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import MB, footprint
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.settings import Settings
from fleetglass.features.coding.ledger.usage import Spending
from tests.features.forge.workspaces import SAMPLE
from tests.programs import FLEETGLASS

LOG_BYTES = 1_000_000_000
# The sample's first turn, which makes two requests.
TURN_ID, TURN_LINES, TURN_STAMP = "bf8838bda73e8047", slice(11, 24), "2026-08-24T09:51"
SECONDS_APART = 60


def figures(bench: Bench) -> Iterator[Figure]:
    agent, state = bench.folder(), bench.folder()
    (agent / "forge.yaml").write_bytes((SAMPLE / "stock/forge.yaml").read_bytes())
    (log := agent / ".forge" / "serve.log").parent.mkdir()
    lines = (SAMPLE / "stock/.forge/serve.log").read_text().splitlines(keepends=True)
    turn = "".join(lines[TURN_LINES])
    turns = bench.size(LOG_BYTES) // len(turn) + 1
    command = [*FLEETGLASS, "export", "--home", state]
    for name, numbers in (("Import", range(turns)), ("One more turn in", range(turns, turns + 1))):
        _append(log, turn, numbers)
        used = footprint(command, {"FLEETGLASS_FORGE_WORKSPACES": str(agent)})
        with Ledger(Settings(home=state)) as ledger:
            assert ledger.part(Spending).by([])[()].requests == 2 * numbers.stop
        title = f"{name} a Forge log of {log.stat().st_size / MB:,.0f} MB"
        yield Figure(f"{title}: time", used.seconds, "s")
        yield Figure(f"{title}: peak memory", used.peak_mb, "MB", target=("<", 250))


def _append(log: Path, turn: str, numbers: range) -> None:
    """The last is a few minutes old."""
    last = time.time() - 2 * SECONDS_APART
    with log.open("a") as file:
        for number in numbers:
            moment = time.gmtime(last - (numbers.stop - number) * SECONDS_APART)
            stamp = time.strftime("%Y-%m-%dT%H:%M", moment)
            file.write(turn.replace(TURN_ID, f"{number:016x}").replace(TURN_STAMP, stamp))
