"""Metrics as OTLP, and the labels that a team chooses."""

import math
import time

import pytest
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service

from tests import receivers
from tests.machine import HOUR, Machine
from tests.programs import eventually


@pytest.fixture(params=[receivers.http, receivers.grpc])
def collector(request):
    with request.param() as receiver:
        receiver.environment.pop("FLEETGLASS_REMOTE_WRITE_URL", None)
        yield receiver


def test_metrics_go_as_otlp_only_when_asked_for(tmp_path, collector):
    machine = Machine(tmp_path, collector.environment)
    machine.ran(ago=HOUR, count=3)
    machine.run("export", "--history")
    assert collector.received("metrics") == []
    machine.variables["OTEL_METRICS_EXPORTER"] = "otlp"
    machine.run("export", "--history")
    labels = {"job": "fleetglass", "instance": "laptop", "agent": "sync", "outcome": "success"}
    assert collector.total("fleetglass_runs_amount", **labels) == 3
    assert collector.samples("fleetglass_runs_total", **labels)[-1].value == 3


def test_a_series_that_ends_is_flagged(tmp_path, collector):
    machine = Machine(tmp_path, collector.environment, OTEL_METRICS_EXPORTER="otlp")
    spec = machine.fleet.spec("retired")
    with machine.serving():
        eventually(lambda: collector.samples("fleetglass_agent_info"))
        spec.unlink()
        eventually(lambda: math.isnan(collector.samples("fleetglass_agent_info")[-1].value))


def test_points_that_a_collector_rejects_are_counted(tmp_path, collector):
    partial = service.ExportMetricsServiceResponse()
    partial.partial_success.rejected_data_points = 2

    def answer(request):
        if request.signal == "metrics" and any("runs_" in s.name for s in request.items):
            return receivers.Answer(body=partial.SerializeToString())
        return None

    collector.answer = answer
    machine = Machine(tmp_path, collector.environment, OTEL_METRICS_EXPORTER="otlp")
    machine.ran(ago=HOUR, count=3)
    machine.run("export", "--history")
    for signal in ("amounts", "state"):
        assert machine.stored("delivery_refused_total", signal=signal) == 2


def test_a_window_is_learned_from_a_partial_success(tmp_path):
    partial = {"rejected_data_points": 1, "error_message": "its timestamp is too old"}
    body = service.ExportMetricsServiceResponse(partial_success=partial).SerializeToString()

    def answer(request):
        if request.signal == "metrics" and any(s.at < oldest for s in request.items):
            return receivers.Answer(body=body)
        return None

    with receivers.http() as backend:
        url = f"{backend.url}/v1/metrics"
        machine = Machine(
            tmp_path, OTEL_METRICS_EXPORTER="otlp", OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=url
        )
        machine.run("export")
        backend.answer, oldest = answer, (time.time() - HOUR) * 1000
        machine.ran(ago=3 * HOUR, duration=3 * HOUR)
        machine.run("export")
    [sample] = backend.samples("fleetglass_runs_amount")
    assert sample.at > oldest


def test_chosen_labels_are_on_everything_pushed_and_scraped(tmp_path):
    with receivers.http() as receiver:
        machine = Machine(tmp_path, receiver.environment, FLEETGLASS_LABELS="team=data,user=u17")
        machine.ran(ago=HOUR)
        machine.run("export", "--history")
    chosen = {"team": "data", "user": "u17"}.items()
    assert {chosen <= sample.labels.items() for sample in receiver.received("metrics")} == {True}
    assert chosen <= receiver.spans[0]["resource"].items()
    lines = [line for line in machine.run("metrics").stdout.splitlines() if line[0] != "#"]
    assert {'team="data"' in line for line in lines} == {True}


@pytest.mark.parametrize("name", ["agent", "instance", "my-team", "__name__"])
def test_a_label_that_is_ours_or_malformed_is_refused(tmp_path, name):
    result = Machine(tmp_path, FLEETGLASS_LABELS=f"{name}=x").run("export", status=1)
    assert result.stderr.startswith("fleetglass: labels:")
    assert name in result.stderr
