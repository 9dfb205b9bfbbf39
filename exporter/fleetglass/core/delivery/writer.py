"""Samples on their way out, by remote write or as OTLP."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from fleetglass.core.delivery.destinations import OTLP, Route
from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.sender import Transport
from fleetglass.core.records.clock import Millis
from fleetglass.core.signals.labels import label_pairs
from fleetglass.core.signals.metric import Series

Points = Mapping[Series, Sequence[tuple[Millis, float]]]

# The NaN with which Prometheus marks the end of a series.
STALE: float = struct.unpack("<d", struct.pack("<Q", 0x7FF0000000000002))[0]


class Writer(ABC):
    transport: Transport

    def __init__(self, route: Route, machine: str) -> None:
        self._route = route
        self._machine = machine

    @abstractmethod
    def encode(self, points: Points) -> bytes:
        """With each series sorted: Prometheus can drop a sample out of order, and answer 204."""

    def labels(self, series: Series) -> dict[str, str]:
        return {**self._route.labels, **label_pairs(series, self._route.level)}

    def write(self, points: Points) -> Receipt:
        receipt = self.transport.post(self.encode(points))
        receipt = self._understood(receipt._replace(items=sum(map(len, points.values()))))
        # Our clock is ahead of the backend's, and time will mend that.
        ahead = "too far in the future" in receipt.message
        return receipt._replace(verdict=Verdict.RETRY) if ahead else receipt

    def _understood(self, receipt: Receipt) -> Receipt:
        """With what the body of an answer adds to its status."""
        return receipt


def writer_for(route: Route, machine: str) -> Writer:
    from fleetglass.core.delivery.otlp_metrics import OtlpMetrics
    from fleetglass.core.delivery.remote_write import RemoteWrite

    return (OtlpMetrics if route.destination == OTLP else RemoteWrite)(route, machine)
