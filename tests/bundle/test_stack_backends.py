"""Each real backend, behind the real gateway, keeps what arrives 29 days late."""

import struct
import time

import cramjam
import pytest

from tests import backends
from tests.backends import CLIENT
from tests.programs import eventually

NOW = int(time.time())
OLD = NOW - 29 * 24 * 3600
NANO = 10**9
TRACE = "ab" * 16
RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "fleetglass"}}]}


def push_sample(gateway, at):
    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    millis = bytes(at * 1000 >> shift & 0x7F | (shift < 35) << 7 for shift in range(0, 42, 7))
    sample = b"\x09" + struct.pack("<d", 1) + b"\x10" + millis
    series = field(1, field(1, b"__name__") + field(2, b"runs")) + field(2, sample)
    body = bytes(cramjam.snappy.compress_raw(field(1, series)))
    return gateway.post("/api/v1/write", content=body).status_code


@pytest.mark.parametrize(("shipped", "status", "total"), [(True, 204, "2"), (False, 400, "1")])
def test_prometheus_takes_history_only_as_shipped(tmp_path, shipped, status, total):
    with (
        backends.prometheus(tmp_path, shipped) as server,
        backends.gateway(tmp_path, server) as way,
    ):
        assert [push_sample(way, NOW), push_sample(way, OLD)] == [204, status]
        server.stop()
        assert push_sample(way, NOW) == 502
        server.start()
        assert server.query("sum_over_time(runs[30d])", at=NOW + 1)[0]["value"][1] == total


def test_loki_returns_an_old_entry_at_once_and_after_a_restart(tmp_path):
    def lines():
        query = {"query": f'{{service_name="fleetglass"}} | trace_id="{TRACE}"', "since": "30d"}
        found = CLIENT.get(loki.url + "/loki/api/v1/query_range", params=query).json()
        return {entry[1] for stream in found["data"]["result"] for entry in stream["values"]}

    with backends.loki(tmp_path) as loki, backends.gateway(tmp_path, loki=loki) as gateway:
        for at, text in (NOW, "new"), (OLD, "old"):
            entry = {"timeUnixNano": at * NANO, "body": {"stringValue": text}, "traceId": TRACE}
            logs = {
                "resourceLogs": [{"resource": RESOURCE, "scopeLogs": [{"logRecords": [entry]}]}]
            }
            assert gateway.post("/v1/logs", json=logs).status_code == 204
        assert lines() == {"new", "old"}
        loki.stop()
        loki.start()
        assert lines() == {"new", "old"}


def test_tempo_returns_an_old_span(tmp_path):
    span = {
        "traceId": TRACE,
        "spanId": "cd" * 8,
        "name": "nightly",
        "startTimeUnixNano": OLD * NANO,
        "endTimeUnixNano": (OLD + 60) * NANO,
    }
    spans = {"resourceSpans": [{"resource": RESOURCE, "scopeSpans": [{"spans": [span]}]}]}
    with backends.tempo(tmp_path) as tempo, backends.gateway(tmp_path, tempo=tempo) as gateway:
        assert gateway.post("/v1/traces", json=spans).status_code == 200
        eventually(lambda: "nightly" in CLIENT.get(f"{tempo.url}/api/v2/traces/{TRACE}").text)
