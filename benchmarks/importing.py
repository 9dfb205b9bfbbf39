"""The first reading of a long history of runs, alone and while sending it."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import Footprint, footprint
from benchmarks.sink import sink
from fleetglass.core.ledger.deliveries import Signal
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.settings import Settings
from tests.programs import FLEETGLASS


def figures(bench: Bench) -> Iterator[Figure]:
    runs, state = bench.workload("runs", 1_000_000), bench.folder()
    yield from _both(f"Import {runs.size:,} runs", bench.imported(runs).footprint)

    command = [*FLEETGLASS, "export", "--history", "--home", state, "--agents-dir", runs.folder]
    with sink() as backend:
        sending = footprint(command, backend.variables)
    with Ledger(Settings(home=state)) as ledger:
        sent = {account.signal: account.sent for account in ledger.deliveries.values()}
    assert min(sent[each] for each in Signal if each is not Signal.STATE) >= runs.size, sent
    yield from _both("Import them and send every signal", sending)


def _both(name: str, used: Footprint) -> Iterator[Figure]:
    yield Figure(f"{name}: time", used.seconds, "s")
    yield Figure(f"{name}: peak memory", used.peak_mb, "MB", target=("<", 250))
