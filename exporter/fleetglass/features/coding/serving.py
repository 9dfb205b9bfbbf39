"""While the exporter serves, the hook keeps as much content as the exporter stores."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fleetglass.core.signals.state import MetricState
from fleetglass.features.coding.actions.hook_content import end_raised_content, pass_on_content


@contextmanager
def serving(state: MetricState, sidecar: bool) -> Iterator[None]:
    # A full disk is no reason to fail.
    with suppress(OSError):
        pass_on_content(state.settings)
    try:
        yield
    finally:
        with suppress(OSError):
            end_raised_content(state.settings)
