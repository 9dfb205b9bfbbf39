"""Counters and gauges for the exporter's own health."""

from collections.abc import Iterator

from fleetglass import __version__
from fleetglass.fleet.view import View
from fleetglass.records.clock import SECOND
from fleetglass.signals import catalogue
from fleetglass.signals.metric import Sample


def samples(view: View) -> Iterator[Sample]:
    ledger = view.ledger
    yield catalogue.BUILD_INFO, (__version__,), 1
    yield catalogue.EXPECTED, (), view.settings.alert_on_absence
    yield catalogue.IMPORTING, (), ledger.importing
    for source, reading in ledger.readings.items():
        yield catalogue.SOURCE_UP, (source,), not reading.error
        yield catalogue.SOURCE_ERRORS, (source,), reading.errors
        yield catalogue.SOURCE_FLAWS, (source,), len(ledger.flaws(source))
        if reading.finished:
            yield catalogue.SOURCE_READ, (source,), reading.finished / SECOND
    for reason, count in ledger.skipped.items():
        yield catalogue.SKIPPED, (reason,), count
    for delivery in ledger.deliveries.values():
        if delivery.active:
            to = delivery.destination, str(delivery.signal)
            yield catalogue.DELIVERY_UP, to, not delivery.error
            yield catalogue.DELIVERY_BACKLOG, to, delivery.backlog(ledger.outbox)
            yield catalogue.DELIVERY_SENT, to, delivery.sent
            yield catalogue.DELIVERY_REFUSED, to, delivery.refused
            yield catalogue.DELIVERY_FAILURES, to, delivery.failures
            if delivery.succeeded:
                yield catalogue.DELIVERY_SUCCEEDED, to, delivery.succeeded / SECOND
