"""Spans and log entries as OTLP messages, built directly on the proto classes."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2
from opentelemetry.sdk import resources

from fleetglass import __version__
from fleetglass.core.signals.lengths import MAX_BODY_BYTES, cut
from fleetglass.core.signals.shapes import Attributes, Entry, Span

_SCOPE = InstrumentationScope(name="fleetglass", version=__version__)
_FIELDS = {str: "string_value", int: "int_value", float: "double_value", bool: "bool_value"}
_NANOS = 1_000_000


def resource(machine: str, labels: Mapping[str, str]) -> Resource:
    """OTEL_RESOURCE_ATTRIBUTES adds to it, but the dashboards rely on these names."""
    ours = {
        **labels,
        "service.name": "fleetglass",
        "service.version": __version__,
        "service.instance.id": machine,
    }
    message = Resource()
    _add(message, resources.Resource.create(ours).attributes.items())
    return message


def trace_request(origin: Resource, spans: Iterable[Span]) -> bytes:
    request = ExportTraceServiceRequest()
    add = request.resource_spans.add(resource=origin).scope_spans.add(scope=_SCOPE).spans.add
    for span in spans:
        message = add()
        message.MergeFromString(_span_base(span.name, span.kind, span.shared, span.error))
        message.trace_id = span.trace_id
        message.span_id = span.span_id
        message.start_time_unix_nano = span.start * _NANOS
        message.end_time_unix_nano = span.end * _NANOS
        _add(message, span.own)
        if span.parent_id:
            message.parent_span_id = span.parent_id
        for link in span.links:
            message.links.add(trace_id=link[:16], span_id=link[16:])
    return request.SerializeToString()


def logs_request(origin: Resource, entries: Iterable[Entry]) -> bytes:
    request = ExportLogsServiceRequest()
    add = request.resource_logs.add(resource=origin).scope_logs.add(scope=_SCOPE).log_records.add
    for entry in entries:
        message = add()
        message.MergeFromString(_entry_base(entry.severity, entry.shared))
        message.time_unix_nano = entry.nanos
        message.body.string_value = cut(entry.body, MAX_BODY_BYTES)
        message.trace_id = entry.trace_id
        message.span_id = entry.span_id
        _add(message, entry.own)
    return request.SerializeToString()


# Merging bytes that were encoded once is several times faster than setting the same fields again.
# Each session brings new keys, so a larger cache would only fill with those that have ended.
_encoded_once: Callable[[Callable[..., bytes]], Callable[..., bytes]] = lru_cache(maxsize=1024)


@_encoded_once
def _span_base(name: str, kind: Any, shared: Attributes, error: str) -> bytes:
    message = trace_pb2.Span(name=name, kind=kind)
    if error:
        message.status.code = trace_pb2.Status.STATUS_CODE_ERROR
        message.status.message = error
    _add(message, shared)
    return message.SerializeToString()


@_encoded_once
def _entry_base(severity: Any, shared: Attributes) -> bytes:
    message = LogRecord(severity_number=severity, severity_text=severity.name)
    _add(message, shared)
    return message.SerializeToString()


def _add(message: Resource | trace_pb2.Span | LogRecord, pairs: Iterable[tuple[str, Any]]) -> None:
    for key, value in pairs:
        if value is not None and value != "":
            pair = message.attributes.add()
            pair.key = key
            if field := _FIELDS.get(type(value)):
                setattr(pair.value, field, value)
            else:
                for text in value:
                    pair.value.array_value.values.add(string_value=text)
