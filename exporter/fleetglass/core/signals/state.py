"""The present value of every counter and gauge, for the exposition and the push alike."""

from collections.abc import Callable, Mapping
from itertools import chain

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.view import View
from fleetglass.core.settings import Settings
from fleetglass.core.signals.catalogue import SAMPLERS
from fleetglass.core.signals.exposition import Exposition
from fleetglass.core.signals.labels import checked
from fleetglass.core.signals.metric import Series
from fleetglass.core.signals.series_cap import capped


class MetricState:
    """`update` replaces `values` whole, so other threads read it without a lock or a query."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.ledger = ledger
        self.settings = settings
        self._exposition = Exposition(checked(settings.labels))
        self.values: Mapping[Series, float] = {}
        # Called in the exporter's loop after each refresh, so they must not block.
        self.on_change: list[Callable[[], None]] = []

    def update(self, view: View) -> None:
        """It only reads the ledger."""
        samples = chain.from_iterable(sampler(view) for sampler in SAMPLERS)
        self.values = capped(samples, self.settings.series_cap)

    def exposition(self) -> bytes:
        return self._exposition.of(self.values)
