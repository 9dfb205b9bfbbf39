"""Spans from the ledger to the wire, against the same spans from the OpenTelemetry SDK."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode

from benchmarks.bench import Bench
from benchmarks.figure import Figure, Peer
from benchmarks.sink import sink
from fleetglass.core.delivery.destinations import routes
from fleetglass.core.delivery.outbox_worker import MAX_ENTRIES
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.pipeline.exporter import Exporter
from fleetglass.core.settings import Settings


class Span(NamedTuple):
    name: str
    kind: str
    start: int
    end: int
    error: str
    attributes: tuple[tuple[str, Any], ...]


def figures(bench: Bench) -> Iterator[Figure]:
    runs = bench.workload("runs", 100_000)
    ours, theirs = [], []
    for _ in bench.rounds(3):
        seconds, spans = _delivered(_from_ledger, bench.state_with(runs), runs.folder)
        assert len(spans) == runs.size, f"{len(spans)} spans arrived for {runs.size} runs"
        ours.append(runs.size / seconds)
        seconds, copies = _delivered(_from_sdk, spans)
        assert Counter(copies) == Counter(spans), "the SDK delivered other spans"
        theirs.append(runs.size / seconds)
    sdk = Peer("SDK tracer and batch processor", median(theirs))
    yield Figure(f"Export {runs.size:,} spans", median(ours), "spans/s", sdk, ("≥", 4))


def _delivered(send: Callable[..., float], *inputs: object) -> tuple[float, list[Span]]:
    """The sender has a process to itself, so that it never waits for the sink's interpreter."""
    with sink(keep=True) as backend, ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds = process.submit(send, f"{backend.url}/v1/traces", *inputs).result()
    return seconds, [span for body in backend.bodies for span in _decoded(body)]


def _from_ledger(url: str, state: Path, agents: Path) -> float:
    settings = Settings(home=state, agents_dir=agents)
    with Ledger(settings) as ledger:
        wanted = routes(settings, ledger.id, {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": url})
        exporter = Exporter(settings, ledger, wanted, history=True)
        began = time.perf_counter()
        exporter.export(lambda *_: None)
        return time.perf_counter() - began


def _from_sdk(url: str, spans: list[Span]) -> float:
    provider = TracerProvider()
    # With its usual queue, the processor would drop most of the spans.
    limits = {"max_queue_size": len(spans) + MAX_ENTRIES, "max_export_batch_size": MAX_ENTRIES}
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url), **limits))
    tracer = provider.get_tracer("benchmark")
    prepared = [(span, SpanKind[span.kind], dict(span.attributes)) for span in spans]
    # The SDK is not charged for the collector's visits to its input.
    gc.freeze()
    began = time.perf_counter()
    for span, kind, attributes in prepared:
        live = tracer.start_span(span.name, None, kind, attributes, start_time=span.start)
        if span.error:
            live.set_status(StatusCode.ERROR, span.error)
        live.end(span.end)
    provider.force_flush()
    return time.perf_counter() - began


def _decoded(body: bytes) -> Iterator[Span]:
    for origin in ExportTraceServiceRequest.FromString(body).resource_spans:
        for span in (span for scope in origin.scope_spans for span in scope.spans):
            yield Span(
                span.name,
                span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                span.status.message,
                tuple((pair.key, pair.value.ListFields()[0][1]) for pair in span.attributes),
            )
