"""Sending spans and log entries over OTLP."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

from fleetglass.core.delivery import otlp_messages
from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.otlp_transport import otlp_transport, with_partial_success
from fleetglass.core.delivery.receipt import Receipt, Verdict
from fleetglass.core.delivery.sender import MAX_REQUEST_BYTES, Parcel, Sender
from fleetglass.core.errors import explain
from fleetglass.core.ledger.deliveries import Signal
from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import Change
from fleetglass.core.signals import translate


class _Service(NamedTuple):
    name: str
    translate: Callable[[Sequence[Change], Level], list[Any]]
    request: Callable[[Resource, list[Any]], bytes]
    response: Any
    rejected: str


_SERVICES = {
    Signal.TRACES: _Service(
        "opentelemetry.proto.collector.trace.v1.TraceService",
        translate.spans,
        otlp_messages.trace_request,
        ExportTraceServiceResponse,
        "rejected_spans",
    ),
    Signal.LOGS: _Service(
        "opentelemetry.proto.collector.logs.v1.LogsService",
        translate.entries,
        otlp_messages.logs_request,
        ExportLogsServiceResponse,
        "rejected_log_records",
    ),
}

_LOKI_AHEAD = "has timestamp too new"
_LOKI_IGNORED = re.compile(r"total ignored: (\d+) out of")
_LOKI_INVALID = re.compile(
    r"(?:(\d+) errors like: )?(?:entry for stream '[^;]*? has timestamp too|max entry size '"
    r"|stream '[^;]*? has (?:structured metadata too large|too many structured))"
)


class OtlpSender(Sender):
    def __init__(self, route: Route, machine: str) -> None:
        self._service = _SERVICES[route.signal]
        self._level = route.level
        self._resource = otlp_messages.resource(machine, route.labels)
        self.transport = otlp_transport(route.endpoint, self._service.name)

    def empty_request(self) -> bytes:
        return self._service.request(self._resource, [])

    def send(self, parcel: Parcel, now: Millis) -> Receipt:
        try:
            signals = self._service.translate(parcel.entries, self._level)
            payload = self._service.request(self._resource, signals)
        except (ValueError, TypeError, ArithmeticError) as error:
            # A value that OTLP cannot hold must cost its own record and no other.
            return Receipt(Verdict.REFUSED, explain(error), items=len(parcel.entries))
        if not signals:
            return Receipt(Verdict.TAKEN)
        if len(payload) > MAX_REQUEST_BYTES and len(parcel.entries) > 1:
            return Receipt(Verdict.TOO_LARGE)
        receipt = self.transport.post(payload)._replace(items=len(signals))
        if receipt.verdict is Verdict.REFUSED and _LOKI_AHEAD in receipt.message:
            # If our clock is ahead, time mends that. If only the entry is, it must block nothing.
            return receipt._replace(verdict=Verdict.FAULT)
        if receipt.verdict is Verdict.REFUSED and (refused := _refused_by_loki(receipt.message)):
            return receipt._replace(verdict=Verdict.TAKEN, refused=min(refused, len(signals)))
        return with_partial_success(receipt, self._service.response, self._service.rejected)


def _refused_by_loki(message: str) -> int:
    """Loki answers 400 after storing the valid entries, so sending halves would repeat those."""
    counts = _LOKI_IGNORED.findall(message) or _LOKI_INVALID.findall(message)
    return sum(int(count or 1) for count in counts)
