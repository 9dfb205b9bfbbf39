"""How a queue's size bears on the refresh after one item comes, or moves."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figure import Figure, Peer
from benchmarks.tenfold import Stopwatch
from benchmarks.traffic import Traffic
from fleetglass.core.files.stamps import TIME_STEP_NS
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.pipeline.refresh import Refresher
from fleetglass.core.records.clock import MINUTE, wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.work.sources.queue import STATES

SIZES = 5000, 50_000
# Of every hundred items, the first waits, the next five have failed, and the rest are done.
WAITING, FAILED = range(1), range(1, 6)


def figures(bench: Bench) -> Iterator[Figure]:
    fewer, more = map(bench.size, SIZES)
    small, large = _measure(bench, fewer), _measure(bench, more)
    for what, took in large.items():
        baseline = Peer(f"at {fewer:,} items", small[what])
        yield Figure(f"Queue of {more:,} items: {what}", took, "ms", baseline)


def _measure(bench: Bench, size: int) -> dict[str, float]:
    folder, watch = bench.folder(), Stopwatch()
    traffic, queue, now = (
        Traffic(folder, bench.workloads.seed),
        folder / "agents/queue",
        wall_clock(),
    )
    for name in STATES:
        (queue / name).mkdir(parents=True)
    for number in range(size):
        at = now - (size - number) * MINUTE // 2
        if number % 100 in WAITING:
            traffic.waiting_item(at)
        else:
            traffic.closed_item(at, "failed" if number % 100 in FAILED else "done")
    settings = Settings(home=folder / "state", agents_dir=folder / "agents")
    with Ledger(settings) as ledger:
        reader, refresher = Reader(settings, ledger, only=["queue"]), Refresher(settings, ledger)

        def refresh(name: str, changed: list[Path] | None) -> None:
            with watch.lap(name):
                reader.notice(changed)
                while reader.step(wall_clock()):
                    pass
                refresher.refresh(wall_clock())
            counts = (
                n
                for (m, _), n in refresher.state.values.items()
                if m.name == "fleetglass_work_items"
            )
            assert sum(counts) == size

        refresh("import", None)
        for _ in bench.rounds(11):
            for ending in ("done", "failed"):
                path = queue / "pending" / f"{traffic.waiting_item(wall_clock())}.json"
                size += 1
                refresh("refresh after a new item", [path])
                moved = path.rename(queue / ending / path.name)
                refresh(f"refresh after one is {ending}", [path, moved])
        # Folders that have just changed are looked through, and only then trusted.
        time.sleep(0 if bench.quick else TIME_STEP_NS / 1e9)
        refresh("rescan after a change", None)
        for _ in bench.rounds(5):
            refresh("rescan after none", None)
    return watch.medians()
