"""While the exporter serves, a pool works off the task board."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fleetglass.core.signals.state import MetricState
from fleetglass.features.tasks.database import database


@contextmanager
def serving(state: MetricState, sidecar: bool) -> Iterator[None]:
    """Until there is a board, the pool is not even imported."""
    with ExitStack() as running:

        def start() -> None:
            if database(state.settings).exists():
                from fleetglass.features.tasks.actions.pool import Pool

                pool = running.enter_context(Pool(state))
                state.on_change[state.on_change.index(start)] = pool.wake

        state.on_change.append(start)
        yield
