"""The choice between remote write and OTLP for a route's samples."""

from fleetglass.core.delivery.destinations import OTLP, Route
from fleetglass.core.delivery.writer import SampleWriter


def writer_for(route: Route, machine: str) -> SampleWriter:
    # Loading a protocol's messages is slow, so only the one in use is imported.
    if route.destination == OTLP:
        from fleetglass.core.delivery.otlp_metrics import OtlpMetrics

        return OtlpMetrics(route, machine)
    from fleetglass.core.delivery.remote_write import RemoteWrite

    return RemoteWrite(route, machine)
