"""The exporter against real Loki, Tempo and Prometheus, as shipped and behind the real gateway."""

import time

import yaml

from tests import backends
from tests.backends import CLIENT
from tests.machine import DAY, HOUR, Machine, runs_in
from tests.programs import eventually

OURS = '{service_name="fleetglass"}'


def entries(loki, filters=""):
    query = {"query": OURS + filters, "since": "30d", "limit": 5000}
    reply = CLIENT.get(f"{loki.url}/loki/api/v1/query_range", params=query)
    streams = reply.json()["data"]["result"]
    return [(each["stream"], value[1]) for each in streams for value in each["values"]]


def lines_received(loki):
    """Loki's own count, which shows the repeats that its queries hide."""
    lines = CLIENT.get(f"{loki.url}/metrics").text.splitlines()
    name = "loki_distributor_lines_received_total{"
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def restart(loki, max_chunk_age="4800h", **limits):
    loki.kill()
    config = yaml.safe_load((loki.folder / "loki.yaml").read_text())
    config["limits_config"] |= limits
    config["ingester"]["max_chunk_age"] = max_chunk_age
    (loki.folder / "loki.yaml").write_text(yaml.safe_dump(config))
    loki.start()


def searched(tempo, traceql):
    now = int(time.time())
    query = {"q": traceql, "start": now - 30 * DAY, "end": now - 28 * DAY}
    found = CLIENT.get(f"{tempo.url}/api/search", params=query).json().get("traces", [])
    return [trace["traceID"].zfill(32) for trace in found]


def has_trace(tempo, trace_id):
    return "RUN " in CLIENT.get(f"{tempo.url}/api/v2/traces/{trace_id}").text


def test_a_29_day_old_run_comes_back_and_outages_lose_nothing(tmp_path):
    with (
        backends.prometheus(tmp_path) as prometheus,
        backends.loki(tmp_path) as loki,
        backends.tempo(tmp_path) as tempo,
        backends.gateway(tmp_path, prometheus, loki, tempo) as gateway,
    ):
        machine = Machine(tmp_path, gateway.variables)
        machine.failed_with("connecting", "ImportError: yaml", job="old", ago=29 * DAY)
        for server in (prometheus, loki, tempo):
            server.kill()
        assert machine.run("export", status=1).stdout.count("kept for the next export") == 3

        with machine.serving():
            for count, server in enumerate((prometheus, loki, tempo), 1):
                machine.ran("during", ago=count * 60, count=5)
                server.start()
            eventually(lambda: machine.metric("runs_total") == 16)
            eventually(lambda: machine.metric("delivery_backlog_records") == 0, seconds=60)
            assert machine.metric("delivery_refused_total") == 0
        assert machine.run("doctor").stdout.count("it answers, and gets logs.") == 3

        assert runs_in(prometheus) == {"old": 1, "during": 15}
        runs = entries(loki, ' | fleetglass_record="run"')
        assert len(runs) == 16
        assert lines_received(loki) == len(entries(loki))
        kinds = CLIENT.get(f"{loki.url}/loki/api/v1/label/fleetglass_record/values?since=30d")
        assert {"line", "run"} <= set(kinds.json()["data"])
        eventually(lambda: all(has_trace(tempo, labels["trace_id"]) for labels, _ in runs))

        [(labels, diagnosis)] = [run for run in runs if run[0]["gen_ai_agent_name"] == "old"]
        assert diagnosis.startswith("old: failed after 5s, exit 1")
        assert "Error lines:\nImportError: yaml" in diagnosis
        assert labels["fleetglass_causes"] == "python_dependency"
        assert "A Python import failed." in diagnosis
        own = entries(loki, f' | trace_id="{labels["trace_id"]}" | fleetglass_record="line"')
        assert {"connecting", "ImportError: yaml"} <= {text for _, text in own}
        traceql = '{span.gen_ai.agent.name = "old" && status = error}'
        assert eventually(lambda: searched(tempo, traceql), seconds=120) == [labels["trace_id"]]


def test_tempo_takes_spans_over_grpc(tmp_path):
    with backends.tempo(tmp_path) as tempo:
        machine = Machine(
            tmp_path,
            OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=tempo.otlp_grpc,
            OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
            OTEL_EXPORTER_OTLP_INSECURE="true",
            OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        )
        assert "it answers" in machine.run("doctor").stdout
        context = machine.run("record", "sync", "--", "sh", "-c", "echo $TRACEPARENT").stdout
        assert ": 1 sent" in machine.run("export", "--history").stdout
        eventually(lambda: has_trace(tempo, context.split("-")[1]))


def test_what_a_strict_loki_refuses_is_counted_and_the_rest_is_not_repeated(tmp_path):
    with backends.loki(tmp_path) as loki:
        restart(loki, "2h", reject_old_samples=True, reject_old_samples_max_age="7d")
        machine = Machine(tmp_path, OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=f"{loki.url}/otlp/v1/logs")

        machine.ran("ancient", ago=10 * DAY, count=30)
        machine.ran("fresh", ago=600, count=20)
        said = machine.run("export", "--history").stdout
        assert " sent, 30 refused for good (HTTP 400: 1 errors like: entry" in said

        machine.ran("behind", ago=3 * HOUR, count=25)
        machine.ran("fresh", ago=60, count=10)
        assert " sent, 25 refused for good" in machine.run("export").stdout
        assert len(entries(loki, ' | fleetglass_record="run"')) == 30
        assert lines_received(loki) == len(entries(loki)) + 30 + 25


def test_a_run_with_a_huge_command_waits_while_loki_blocks_it_and_then_arrives(tmp_path):
    with backends.loki(tmp_path) as loki:
        restart(loki, block_ingestion_until="2999-01-01")
        url = f"{loki.url}/otlp/v1/logs"
        machine = Machine(
            tmp_path, OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=url, FLEETGLASS_OTLP_CONTENT="logs"
        )
        machine.run("record", "sync", "--", "true", "prompt " * 15_000)
        assert "HTTP 260: ingestion blocked" in machine.run("export", "--history", status=1).stdout

        restart(loki, block_ingestion_until="2000-01-01")
        assert "refused" not in machine.run("export").stdout
        [(labels, _)] = entries(loki, ' | fleetglass_record="run"')
        assert labels["process_command_line"].startswith("true 'prompt prompt")
