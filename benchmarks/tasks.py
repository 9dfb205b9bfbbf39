"""Listing and filtering a large task board, through the API and as the page's HTML."""

import time
from collections.abc import Iterator
from itertools import cycle, islice, product
from statistics import median

from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import Served, serving
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.tasks.actions.board import Board
from fleetglass.features.tasks.database.rows import CRITICALITIES, TYPES, Draft
from fleetglass.features.tasks.database.store import Store

PROJECTS = 10
BRIEF = "Change what the title says, keep the tests green and explain the change. " * 4
QUERIES = {
    "list": "api/tasks",
    "filter": "api/tasks?project=p0&criticality=low",
    "search": "api/tasks?search=green+widget+7",
    "page": "fragments/tasks",
}


def figures(bench: Bench) -> Iterator[Figure]:
    state, size = bench.folder(), bench.size(10_000)
    kinds = islice(cycle(product(TYPES, CRITICALITIES)), size)
    drafts = [Draft(f"Rework widget {n}", *kind, BRIEF) for n, kind in enumerate(kinds)]
    settings = Settings(home=state)
    with Store(settings, create=True) as store:
        board = Board(settings, store, "cli", wall_clock())
        for number in range(PROJECTS):
            board.add(f"p{number}", drafts[number::PROJECTS])
    with serving(state, bench.folder()) as served:
        listed = served.client.get(QUERIES["list"]).json()
        assert listed["counts"]["backlog"] == size
        for name, query in QUERIES.items():
            took = median(_took_ms(served, query) for _ in bench.rounds(30))
            yield Figure(f"Task board of {size:,}: {name}", took, "ms", target=("≤", 100))


def _took_ms(served: Served, path: str) -> float:
    began = time.perf_counter()
    served.client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000
