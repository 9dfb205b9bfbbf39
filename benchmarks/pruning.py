"""The ledger's size over 400 days at a steady rate, on a clock that the benchmark moves."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figure import Figure, Peer
from benchmarks.processes import MB
from benchmarks.traffic import Traffic
from fleetglass.core.delivery.journal import Journal
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.reader import Reader
from fleetglass.core.pipeline.refresh import Refresher
from fleetglass.core.records.clock import DAY, HOUR, RETENTION, SECOND, Millis, wall_clock
from fleetglass.core.settings import load
from fleetglass.features.jobs.ledger.runs import RunIndex
from fleetglass.features.jobs.records.runs import RUN_TOTALS

DAYS = 100, 200, 400
# Clients and users clear their files away, so what still grows is the ledger's own.
FILES_KEPT = 30 * DAY
CLEARED = "claude", "codex", "gemini", "agents/logs", "agents/queue", "agents/pipe-jobs"
RUNS, RECORDED_RUNS = 100, 2
# Parts that grow by less are not listed.
LISTED_BYTES_A_DAY = 50


def figures(bench: Bench) -> Iterator[Figure]:
    folder, sizes = bench.folder(), {}
    # A quick run leaps, so that it still passes the day on which pruning starts.
    days = DAYS if bench.quick else range(1, DAYS[-1] + 1)
    traffic, start = Traffic(folder, bench.workloads.seed), wall_clock() - (DAYS[-1] + 1) * DAY
    (folder / "garden").mkdir()
    (folder / "garden/GARDEN.md").touch()
    settings = load(environ=traffic.variables)
    with Ledger(settings) as ledger:
        reader, refresher = Reader(settings, ledger), Refresher(settings, ledger)
        journal = Journal(ledger, settings.series_cap)
        for day in days:
            _live_through(traffic, now := start + day * DAY)
            _clear(folder, now - FILES_KEPT)
            reader.notice(None)
            while journal.advance(now) or reader.step(now):
                pass
            ledger.prune(now)
            refresher.refresh(now)
            if day in DAYS:
                sizes[day] = _bytes_by_part(ledger.db.path)
        assert not any(reading.errors for reading in ledger.read_status.values())
        counted = sum(counter.net[0] for counter in ledger.sums.counters(RUN_TOTALS).values())
        # The one more is the garden's.
        assert counted == len(days) * (RUNS + RECORDED_RUNS + 1)
        assert not ledger.part(RunIndex).any_between(
            set(ledger.part(RunIndex).owners.values()), 1, now - RETENTION - 1
        )
    for day, parts in sizes.items():
        yield Figure(f"Ledger on day {day}", sum(parts.values()) / MB, "MB")
    first, middle, last = DAYS
    growth = {
        part: (n - sizes[middle].get(part, 0)) / (last - middle) for part, n in sizes[last].items()
    }
    unpruned = Peer("before pruning starts", sum(sizes[first].values()) / first)
    yield Figure("Ledger's growth", sum(growth.values()), "bytes a day", unpruned)
    for part in sorted(growth, key=growth.__getitem__, reverse=True):
        if growth[part] >= LISTED_BYTES_A_DAY:
            yield Figure(f"Ledger's growth: {part}", growth[part], "bytes a day")


def _live_through(traffic: Traffic, end: Millis) -> None:
    for happen, times in {
        traffic.run: RUNS,
        traffic.recorded_run: RECORDED_RUNS,
        traffic.closed_item: 10,
        traffic.claude_session: 3,
        traffic.handoff: 2,
        traffic.codex_session: 1,
        traffic.gemini_session: 1,
        traffic.discovery: 1,
        traffic.goal: 1,
    }.items():
        for number in range(times, 0, -1):
            happen(end - number * 20 * HOUR // times)


def _clear(folder: Path, before: Millis) -> None:
    for path in [path for name in CLEARED for path in (folder / name).rglob("*.*")]:
        if path.stat().st_mtime < before / SECOND:
            path.unlink()


def _bytes_by_part(path: Path) -> dict[str, int]:
    """They add up to the file, once its log is folded in."""
    with closing(sqlite3.connect(path)) as database:
        parts = dict(
            database.execute(
                "SELECT '`' || tbl_name || '`', sum(pgsize) FROM dbstat"
                " JOIN sqlite_schema USING (name) GROUP BY tbl_name"
            )
        )
        [(whole,)] = database.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
    return parts | {"free pages": whole - sum(parts.values())}
