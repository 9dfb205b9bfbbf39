"""Every route, page and socket of the exporter. They are listed by the sidecar itself."""

from collections.abc import Iterator

from fastapi.routing import APIRoute, APIWebSocketRoute

from benchmarks import visits
from benchmarks.bench import Bench
from benchmarks.figure import Figure
from benchmarks.processes import serving
from benchmarks.stand_ins import stand_ins, write_script
from benchmarks.tenfold import Compared, Stopwatch
from benchmarks.visitor import Visitor
from benchmarks.whole_fleet import WholeFleet
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.settings import Settings
from fleetglass.core.signals.state import MetricState
from fleetglass.features.jobs.actions.runners import RUNNERS
from fleetglass.sidecar.section import Section
from fleetglass.sidecar.site import gathered

READING_ROUNDS = 5
ACTING_ROUNDS = 3


def figures(bench: Bench) -> Iterator[Figure]:
    compared = Compared(bench, _measure)
    yield from compared.summary("Route")
    yield from compared.rows("Socket")


def _measure(bench: Bench, fleet: WholeFleet, watch: Stopwatch) -> None:
    sections = _sections(bench)
    for runner in RUNNERS.values():
        write_script(fleet.agents / "scripts" / runner, "exit 0")
    variables = fleet.variables | stand_ins(bench.folder())
    variables["FLEETGLASS_DISCARD_DIR"] = str(bench.folder())
    with serving(fleet.home, fleet.agents, variables) as served:
        visitor = Visitor(fleet, served, watch)
        assert not (wrong := fleet.miscounted(served)), wrong
        for _ in range(bench.size(READING_ROUNDS)):
            # An open page asks again when something has changed, so nothing is timed from a cache.
            visits.follow_a_change(visitor)
            for page in (page for section in sections for page in section.pages):
                visitor.get(page.path, page.title)
            for read in visits.READS:
                read(visitor)
        for _ in range(bench.size(ACTING_ROUNDS)):
            for act in visits.ACTS:
                act(visitor)
    untimed = set(_names(sections)) - watch.laps.keys()
    assert not untimed, f"Add these to benchmarks/visits.py: {untimed}"


def _sections(bench: Bench) -> list[Section]:
    settings = Settings(home=bench.folder(), forge_workspaces=(bench.folder(),))
    with Ledger(settings) as ledger:
        return gathered(MetricState(settings, ledger)).sections


def _names(sections: list[Section]) -> Iterator[str]:
    for route in (route for section in sections for route in section.routes):
        if isinstance(route, APIWebSocketRoute):
            yield f"Socket `{route.path}`"
        else:
            assert isinstance(route, APIRoute)
            yield from (f"Route `{method} {route.path}`" for method in route.methods or ())
