"""Counters and gauges for the exporter's own health."""

from collections.abc import Iterator

from fleetglass import __version__
from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals import exporter_metrics as metrics
from fleetglass.core.signals.metric import Sample


def samples(view: View) -> Iterator[Sample]:
    ledger = view.ledger
    yield metrics.BUILD_INFO, (__version__,), 1
    yield metrics.EXPECTED, (), view.settings.alert_on_absence
    yield metrics.IMPORTING, (), ledger.importing
    for source, reading in ledger.readings.items():
        yield metrics.SOURCE_UP, (source,), not reading.error
        yield metrics.SOURCE_ERRORS, (source,), reading.errors
        yield metrics.SOURCE_FLAWS, (source,), len(ledger.flaws(source))
        if reading.finished:
            yield metrics.SOURCE_READ, (source,), reading.finished / SECOND
    for reason, count in ledger.skipped.items():
        yield metrics.SKIPPED, (reason,), count
    for delivery in ledger.deliveries.values():
        if delivery.active:
            to = delivery.destination, str(delivery.signal)
            yield metrics.DELIVERY_UP, to, not delivery.error
            yield metrics.DELIVERY_BACKLOG, to, delivery.backlog(ledger.outbox)
            yield metrics.DELIVERY_SENT, to, delivery.sent
            yield metrics.DELIVERY_REFUSED, to, delivery.refused
            yield metrics.DELIVERY_FAILURES, to, delivery.failures
            if delivery.succeeded:
                yield metrics.DELIVERY_SUCCEEDED, to, delivery.succeeded / SECOND
