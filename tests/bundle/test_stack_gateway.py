import socket
import socketserver
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from tests import backends
from tests.backends import CLIENT
from tests.machine import Machine, runs_in
from tests.programs import eventually

PUSHES = ["/api/v1/write", "/v1/logs", "/v1/traces"]


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.headers["Content-Encoding"], len(body)))
        self.server.authorization = self.headers["Authorization"]
        self.send_response(204)
        self.end_headers()


def recorder(host="127.0.0.1", port=0):
    server = HTTPServer((host, port), Recorder)
    server.seen, server.url = [], f"http://{host}:{server.server_port}"
    return serving(server)


class Names(socketserver.BaseRequestHandler):
    """DNS that gives every name the server's `answer`, or knows no name while that is None."""

    def handle(self):
        (query, listener), answer = self.request, self.server.answer
        flags, count = (0x8180, 1) if answer else (0x8183, 0)
        reply = query[:2] + struct.pack("!5H", flags, 1, count, 0, 0) + query[12:]
        if answer:
            reply += struct.pack("!3HIH", 0xC00C, 1, 1, 600, 4) + socket.inet_aton(answer)
        listener.sendto(reply, self.client_address)


@pytest.fixture
def backend():
    with recorder() as server:
        yield server


@pytest.fixture
def gateway(tmp_path, backend):
    with backends.gateway(tmp_path, backend, backend, backend) as server:
        yield server


def test_nginx_starts_without_a_word(gateway):
    assert gateway.log.read_text() == ""


def test_a_push_without_the_secret_is_refused(gateway, backend):
    secret = gateway.secret_file.read_text().strip()
    wrong = ["Bearer", "Bearer $secret", secret, f"Bearer {secret[:-1]}", f"Bearer {secret}x"]
    wrong.append(f"Bearer {secret.swapcase()}")
    for headers in [{}, *({"Authorization": value} for value in wrong)]:
        replies = [CLIENT.post(gateway.url + p, content=b"abc", headers=headers) for p in PUSHES]
        assert {reply.status_code for reply in replies} == {401}
    assert not backend.seen


def test_the_secret_is_random_private_and_kept(tmp_path, gateway, backend):
    secret = gateway.secret_file.read_text().strip()
    assert len(secret) == 32
    assert gateway.post("/v1/logs").status_code == 204
    assert backend.authorization is None
    assert secret not in " ".join(psutil.Process(gateway.process.pid).cmdline())
    holders = [p for p in gateway.folder.iterdir() if p.is_file() and secret in p.read_text()]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}
    gateway.stop()
    gateway.start()
    assert gateway.secret_file.read_text().strip() == secret
    with backends.gateway(tmp_path / "other") as other:
        assert other.secret_file.read_text().strip() != secret


def test_a_secret_that_would_change_the_configuration_stops_the_start(tmp_path, monkeypatch):
    monkeypatch.setenv("FLEETGLASS_GATEWAY_SECRET", "$http_host")
    with pytest.raises(AssertionError, match="only letters, digits"), backends.gateway(tmp_path):
        pass


def test_what_is_refused_waits_for_the_secret_and_arrives_once(tmp_path, backend):
    with (
        backends.prometheus(tmp_path) as prometheus,
        backends.gateway(tmp_path, prometheus, backend, backend) as gateway,
    ):
        machine = Machine(tmp_path, FLEETGLASS_STACK_URL=gateway.url)
        machine.ran(ago=600, count=3)
        path = machine.home / "gateway-secret"
        assert f"Put the gateway's secret in {path}" in machine.run("export", status=1).stdout
        path.write_text("two words\n")
        assert f"{path} holds more than a secret" in machine.run("doctor", status=1).stdout
        path.unlink()
        with machine.serving():
            assert not runs_in(prometheus)
            # As `docker compose exec` prints it to a terminal.
            path.write_bytes(gateway.secret_file.read_bytes().replace(b"\n", b"\r\n"))
            assert eventually(lambda: runs_in(prometheus), seconds=40) == {"sync": 3}


@pytest.mark.parametrize("host", ["127.0.0.1:7792", "localhost:7792", "gateway:8080"])
def test_the_three_pushes_pass(gateway, backend, host):
    for path in PUSHES:
        headers = {"Host": host, "Content-Encoding": "gzip"}
        assert gateway.post(path, content=b"abc", headers=headers).status_code == 204
    paths = ["/api/v1/write", "/otlp/v1/logs", "/v1/traces"]
    assert backend.seen == [(path, "gzip", 3) for path in paths]


def test_nothing_can_be_read_or_deleted(gateway, backend):
    for path in "/", "/api/v1/query", "/api/v1/write/more", "/loki/api/v1/delete", "/flush":
        assert gateway.post(path).status_code == 404
    for method in "GET", "HEAD", "PUT", "DELETE", "OPTIONS":
        assert {gateway.request(method, path).status_code for path in PUSHES} == {405}
    assert not backend.seen


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://localhost:7791"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Mode": "no-cors"},
        {"Host": "localhost.example"},
    ],
)
def test_browsers_are_refused(gateway, backend, headers):
    assert {gateway.post(path, headers=headers).status_code for path in PUSHES} == {403}
    assert not backend.seen


def test_a_body_may_be_16_mib(gateway, backend):
    limit = 16 * 1024 * 1024
    assert gateway.post("/v1/logs", content=bytes(limit)).status_code == 204
    assert gateway.post("/v1/logs", content=bytes(limit + 1)).status_code == 413
    assert [size for *_, size in backend.seen] == [limit]


def test_one_backend_down_holds_up_no_other(tmp_path, backend):
    with backends.gateway(tmp_path, backend, None, backend) as gateway:
        assert [gateway.post(path).status_code for path in PUSHES] == [204, 502, 204]


def test_a_backend_may_come_late_and_then_move(tmp_path, backend):
    port = backend.server_port
    try:
        elsewhere = recorder("127.0.0.2", port)
    except OSError:
        pytest.skip("needs a second loopback address")
    with elsewhere as moved, serving(socketserver.UDPServer(("127.0.0.1", 0), Names)) as names:
        names.answer, dns = None, names.server_address[1]
        with backends.gateway(tmp_path, loki=f"http://loki:{port}", dns=dns) as gateway:
            assert gateway.post("/v1/logs").status_code == 502
            names.answer = "127.0.0.1"
            assert gateway.post("/v1/logs").status_code == 204
            names.answer = "127.0.0.2"
            eventually(lambda: gateway.post("/v1/logs").is_success and moved.seen)
