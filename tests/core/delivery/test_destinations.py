"""The variables that name a destination, and what reaches it."""

import base64
import subprocess
from importlib.metadata import version

import pytest

from fleetglass import __version__
from fleetglass.core.delivery.otel_environment import otlp_endpoint
from tests import receivers
from tests.machine import HOUR, Machine, numbers, writing_to
from tests.programs import free_port, need
from tests.receivers import Answer

NANO = 10**9
both_protocols = pytest.mark.parametrize("listen", [receivers.http, receivers.grpc])


def otlp(**variables):
    return {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in variables.items()}


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.ran(ago=HOUR)
    return machine


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Two self-signed identities, each its own authority."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client"):
        command = [need("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-days", "2"]
        command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
        subprocess.run(command, check=True, capture_output=True)
    return folder


@both_protocols
def test_a_run_is_this_span_and_this_entry(tmp_path, listen):
    with listen() as backend:
        machine = Machine(tmp_path, backend.environment, OTEL_RESOURCE_ATTRIBUTES="team=docs")
        at = machine.failed_with("all was well")
        machine.run("export", "--history")
    [span] = backend.spans
    [entry] = [each for each in backend.entries if each["trace_id"] == span["trace_id"]]
    assert (len(span["trace_id"]), len(span["span_id"])) == (32, 16)
    common = {
        "trace_id": span["trace_id"],
        "span_id": span["span_id"],
        "resource": {
            "service.name": "fleetglass",
            "service.version": __version__,
            "service.instance.id": "laptop",
            "telemetry.sdk.language": "python",
            "telemetry.sdk.name": "opentelemetry",
            "telemetry.sdk.version": version("opentelemetry-sdk"),
            "team": "docs",
        },
    }
    attributes = {
        "fleetglass.record": "run",
        "fleetglass.outcome": "failed",
        "fleetglass.exit.meaning": "generic",
        "gen_ai.agent.name": "sync",
        "cicd.pipeline.name": "sync",
        "cicd.pipeline.action.name": "RUN",
        "cicd.pipeline.result": "failure",
        "cicd.pipeline.run.id": "1",
        "error.type": "generic",
        "process.exit.code": 1,
        "log.file.name": "sync.log",
    }
    assert span == common | {
        "name": "RUN sync",
        "kind": "SERVER",
        "parent_id": "",
        "start": at * NANO,
        "end": (at + 5) * NANO,
        "status": "ERROR",
        "message": "exit 1 (generic)",
        "links": [],
        "attributes": attributes,
    }
    times = {"fleetglass.started_seconds": at, "fleetglass.duration_seconds": 5.0}
    assert entry == common | {
        "at": (at + 5) * NANO,
        "severity": (17, "ERROR"),
        "body": "sync: failed after 5s, exit 1 (generic)",
        "attributes": attributes | times,
    }


@both_protocols
@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_a_signals_own_variables_win(machine, listen, compression):
    with listen() as shared, listen() as own:
        machine.variables |= shared.environment | otlp(
            HEADERS="X-Team=a%20b%2Cc, x-key=k=v",
            COMPRESSION=compression,
            LOGS_ENDPOINT=f"{own.url}/custom/logs",
            LOGS_HEADERS="x-own=1",
            LOGS_COMPRESSION="none",
        )
        machine.run("export", "--history")
    [traces], [logs] = [r for r in shared.requests if r.signal != "metrics"], own.requests
    assert numbers(traces.items) == numbers(logs.items) == [1]
    assert traces.headers.items() >= {"x-team": "a b,c", "x-key": "k=v"}.items()
    assert (logs.headers["x-own"], logs.headers.get("x-team")) == ("1", None)
    if listen is receivers.http:
        assert (traces.path, traces.headers["content-encoding"]) == ("/v1/traces", compression)
        assert (logs.path, logs.headers.get("content-encoding")) == ("/custom/logs", None)


@both_protocols
def test_tls_needs_the_authority_and_a_client_certificate(machine, keys, listen):
    tls = receivers.Tls(keys / "server.pem", keys / "server.key", keys / "client.pem")
    ca = otlp(CERTIFICATE=keys / "server.pem")
    client = otlp(CLIENT_CERTIFICATE=keys / "client.pem", CLIENT_KEY=keys / "client.key")
    with listen(tls) as backend:
        base = machine.variables | backend.environment | {"FLEETGLASS_REMOTE_WRITE_URL": ""}
        for half in (ca, client):
            machine.variables = base | half
            result = machine.run("doctor", status=1)
            assert (result.stdout.count("FAIL "), result.stderr, backend.requests) == (2, "", [])
        machine.variables = base | ca | client
        machine.run("export", "--history")
        assert numbers(backend.spans) == numbers(backend.entries) == [1]


@both_protocols
def test_the_timeout_ends_a_request_that_hangs(machine, listen):
    with listen() as backend:
        backend.answer = lambda _: backend.closing.wait() and None
        machine.variables |= backend.environment | otlp(TIMEOUT=200)
        machine.variables["FLEETGLASS_REMOTE_WRITE_URL"] = ""
        said = machine.run("doctor", status=1).stdout
        assert said.count("timed out") + said.count("DEADLINE_EXCEEDED") == 2


@both_protocols
def test_loopback_is_never_reached_through_a_proxy(machine, listen):
    with listen() as backend:
        proxy = f"http://127.0.0.1:{free_port()}"
        machine.variables |= backend.environment | {"http_proxy": proxy, "https_proxy": proxy}
        machine.variables |= {"no_proxy": "", "NO_PROXY": ""}
        machine.run("export", "--history")
        assert numbers(backend.spans) == [1]


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({}, None),
        (otlp(ENDPOINT="http://localhost/otlp/"), "http://localhost/otlp/v1/traces"),
        (otlp(ENDPOINT="http://localhost/otlp?a=b"), "http://localhost/otlp/v1/traces?a=b"),
        (otlp(ENDPOINT="localhost:1", PROTOCOL="grpc"), "https://localhost:1"),
        (otlp(ENDPOINT="localhost:1", PROTOCOL="grpc", INSECURE="TRUE"), "http://localhost:1"),
        (otlp(ENDPOINT="http://localhost") | {"OTEL_SDK_DISABLED": "true"}, None),
    ],
)
def test_endpoints_follow_the_standard(variables, url):
    endpoint = otlp_endpoint("traces", variables)
    assert (endpoint and endpoint.url) == url


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("ENDPOINT", "ftp://me:hunter2@localhost", "OTLP_ENDPOINT"),
        ("PROTOCOL", "http/json", "OTLP_PROTOCOL"),
        ("TIMEOUT", "5s", "OTLP_TIMEOUT"),
        ("COMPRESSION", "zstd", "OTLP_COMPRESSION"),
        ("HEADERS", "Bearer hunter2", "OTLP_HEADERS"),
        ("HEADERS", "key=hunter2%0Aother: 1", "header"),
        ("CERTIFICATE", "missing.pem", "missing.pem"),
    ],
)
def test_a_bad_variable_is_one_line_without_its_secret(machine, name, value, named):
    machine.variables |= otlp(**{"ENDPOINT": f"http://127.0.0.1:{free_port()}", name: value})
    [line] = machine.run("export", status=1).stderr.splitlines()
    assert named in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("credentials", "authorization"),
    [
        ({"USERNAME": "Aladdin", "PASSWORD": "open sesame"}, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),
        ({"BEARER_TOKEN": "dummy"}, "Bearer dummy"),
    ],
)
def test_remote_write_carries_credentials_and_headers(machine, credentials, authorization):
    with receivers.http() as backend:
        chosen = credentials | {"HEADERS": "X-Scope-OrgID=docs,User-Agent=x,Content-Length=1"}
        machine.variables |= {f"FLEETGLASS_REMOTE_WRITE_{k}": v for k, v in chosen.items()}
        machine.run("export", "--history", "--remote-write-url", f"{backend.url}/push")
    expected = {
        "authorization": authorization,
        "x-scope-orgid": "docs",
        "content-encoding": "snappy",
        "content-type": "application/x-protobuf",
        "user-agent": f"fleetglass/{__version__}",
        "x-prometheus-remote-write-version": "0.1.0",
    }
    assert all(request.headers.items() >= expected.items() for request in backend.requests)
    [sample] = backend.samples("fleetglass_runs_amount")
    names = {"agent": "sync", "job_id": "sync", "outcome": "success"}
    assert sample.labels == names | {"job": "fleetglass", "instance": "laptop"}


def test_no_credential_is_stored_or_shown_even_when_the_backend_quotes_it(machine):
    def quote(request):
        given = request.headers["authorization"]
        pair = base64.b64decode(given.split()[1]).decode()
        key = request.headers.get("x-mark")
        return Answer(
            401, f"\x1b[2Jno {given.split()[1]} {pair.split(':')[1]} {key} {request.path}"
        )

    with receivers.http() as backend:
        backend.answer = quote
        url = backend.url.replace("//", "//me:marmot@")
        machine.variables |= writing_to(backend) | otlp(
            TRACES_ENDPOINT=f"{url}/v1/traces?c=ocelot", HEADERS="x-mark=walrus"
        )
        machine.variables["FLEETGLASS_REMOTE_WRITE_USERNAME"] = "me"
        machine.variables["FLEETGLASS_REMOTE_WRITE_PASSWORD"] = "gibbon"
        results = [machine.run("export", "--history", status=1), machine.run("doctor", status=1)]
    shown = "".join(result.stdout + result.stderr for result in results)
    assert "HTTP 401" in shown
    assert "\x1b" not in shown
    stored = b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())
    encoded = {request.headers["authorization"].split()[1] for request in backend.requests}
    for secret in ("marmot", "ocelot", "walrus", "gibbon", *encoded):
        assert secret not in shown
        assert secret.encode() not in stored


@pytest.mark.parametrize(
    ("levels", "to_stack", "to_own"),
    [
        ({}, {"line", "label"}, set()),
        ({"OTLP_CONTENT": "logs"}, {"line", "label"}, {"line"}),
        ({"REMOTE_WRITE_CONTENT": "logs"}, {"line", "label"}, {"label"}),
        ({"CONTENT": "metadata", "OTLP_CONTENT": "full"}, set(), set()),
    ],
)
def test_each_destination_gets_its_own_level(machine, levels, to_stack, to_own):
    machine.fleet.spec("sync", "private-label")
    machine.failed_with("error: private-line", ago=600)
    with receivers.http() as stack, receivers.http() as own:
        machine.variables |= own.environment | {"FLEETGLASS_STACK_URL": stack.url}
        machine.variables |= {f"FLEETGLASS_{name}": level for name, level in levels.items()}
        machine.run("export", "--history")
    for backend, expected in (stack, to_stack), (own, to_own):
        sent = b"".join(request.body for request in backend.requests)
        assert {
            kind for kind in ("line", "label") if f"private-{kind}".encode() in sent
        } == expected
        assert numbers(backend.spans) == [1, 2]
