"""The stack's real programs on loopback, with only the shipped paths and addresses replaced.

with prometheus(folder) as server:
    server.query("up")
"""

import json
import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from fleetglass.bundle.backends import LOKI, PROMETHEUS, TEMPO
from fleetglass.bundle.gateway import GATEWAY, SECRET_FOLDER
from tests.programs import eventually, free_port, need

# What Docker allows a container between SIGTERM and SIGKILL.
GRACE_SECONDS = 10


class Server:
    """A program that can be stopped, and started again on the same ports and data."""

    def __init__(self, command, folder, port, ready_path, ready_status=200):
        self.url = f"http://127.0.0.1:{port}"
        self.command, self.folder, self.log = command, folder, folder / "output.log"
        self._ready_path, self._ready_status = ready_path, ready_status
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(self._is_ready, seconds=120)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()[-2000:]
        try:
            return CLIENT.get(self.url + self._ready_path).status_code == self._ready_status
        except httpx.TransportError:
            return False


class Prometheus(Server):
    def query(self, promql, at=None):
        """The result list of an instant query, at a time in seconds."""
        form = {"query": promql} if at is None else {"query": promql, "time": at}
        reply = CLIENT.post(f"{self.url}/api/v1/query", data=form)
        assert reply.status_code == 200, reply.text
        return reply.json()["data"]["result"]


class Gateway(Server):
    """It makes its own secret, as in a clone, unless its variable is set in the environment."""

    @property
    def secret_file(self):
        return self.folder / "secret"

    @property
    def variables(self):
        """The settings with which fleetglass sends to it."""
        secret = str(self.secret_file)
        return {"FLEETGLASS_STACK_URL": self.url, "FLEETGLASS_STACK_SECRET_FILE": secret}

    def request(self, method, path, headers=None, **options):
        """A request that carries the secret."""
        secret = {"Authorization": f"Bearer {self.secret_file.read_text().strip()}"}
        return CLIENT.request(method, self.url + path, headers=secret | (headers or {}), **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)


CLIENT = httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"})


def prometheus(folder, shipped=True, config=None):
    """With `shipped=False`, a stock server: it takes remote write, but nothing out of order.

    `config` replaces the whole configuration.
    """
    program, port, folder = need("prometheus"), free_port(), _own(folder, PROMETHEUS)
    flags = _install(PROMETHEUS, folder, {f"path={PROMETHEUS.data}": f"path={folder}/data"})
    if config or not shipped:
        (folder / "prometheus.yaml").write_text(json.dumps(config or {}))
    command = [program, *flags, f"--web.listen-address=127.0.0.1:{port}"]
    return _running(Prometheus(command, folder, port, "/-/ready"))


def victoria_metrics(folder):
    program, port = need("victoria-metrics"), free_port()
    (folder := Path(folder).absolute() / "victoria-metrics").mkdir()
    flags = [f"-storageDataPath={folder}/data", f"-httpListenAddr=127.0.0.1:{port}"]
    flags += ["-retentionPeriod=100d", "-search.latencyOffset=0s", "-search.disableCache"]
    return _running(Prometheus([program, *flags], folder, port, "/health"))


def alertmanager(folder, config):
    program, port = need("prometheus-alertmanager"), free_port()
    (folder := Path(folder).absolute() / "alertmanager").mkdir()
    (folder / "config.yaml").write_text(json.dumps(config))
    flags = [f"--config.file={folder}/config.yaml", f"--storage.path={folder}/data"]
    flags += [f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]
    return _running(Server([program, *flags], folder, port, "/-/ready"))


def loki(folder):
    program, folder = need("loki"), _own(folder, LOKI)
    port, internal = _ports(2)
    changes = {
        f": {LOKI.data}": f": {folder}/data",
        "0.0.0.0": "127.0.0.1",
        "port: 3100": f"port: {port}",
        "port: 9095": f"port: {internal}",
    }
    return _running(Server([program, *_install(LOKI, folder, changes)], folder, port, "/ready"))


def tempo(folder):
    """`otlp_url` is the base of OTLP over HTTP; `otlp_grpc` is `host:port`."""
    program, folder = need("tempo"), _own(folder, TEMPO)
    port, internal, http, grpc = _ports(4)
    changes = {
        TEMPO.data: f"{folder}/data",
        "0.0.0.0": "127.0.0.1",
        "port: 3200": f"port: {port}",
        "port: 9095": f"port: {internal}",
        ":4318": f":{http}",
        ":4317": f":{grpc}",
    }
    server = Server([program, *_install(TEMPO, folder, changes)], folder, port, "/ready")
    server.otlp_url, server.otlp_grpc = f"http://127.0.0.1:{http}", f"127.0.0.1:{grpc}"
    return _running(server)


def gateway(folder, prometheus=None, loki=None, tempo=None, dns=None, port=None):
    """Each backend is a server from this module or a base URL; one left out is down.

    `dns` is the port of a name server on 127.0.0.1.
    """
    program, folder = need("nginx"), _own(folder, GATEWAY)
    free, closed = _ports(2)
    port = port or free
    # As Podman writes it: its own name server, and then the host's, which knows no container.
    (folder / "resolv.conf").write_text("search a\nnameserver 127.0.0.1\nnameserver 127.0.0.2\n")

    def base(backend):
        url = getattr(backend, "otlp_url", None) or getattr(backend, "url", backend)
        return url or f"http://127.0.0.1:{closed}"

    changes = {
        "/tmp/": f"{folder}/",
        "listen 8080": f"listen 127.0.0.1:{port}",
        SECRET_FOLDER: str(folder),
        "/etc/resolv.conf": f"{folder}/resolv.conf",
        "resolver $server": f"resolver $server:{dns or closed}",
        "exec nginx": f"exec {shlex.quote(program)}",
        "http://prometheus:9090": base(prometheus),
        "http://loki:3100": base(loki),
        "http://tempo:4318": base(tempo),
        # One process keeps the caller's user, who alone can enter a scratch folder.
        "daemon off;": "daemon off; master_process off;",
    }
    return _running(Gateway(_install(GATEWAY, folder, changes), folder, port, "/", 401))


def _own(folder, service):
    own = Path(folder).absolute() / service.name
    own.mkdir(parents=True, exist_ok=True)
    return own


def _ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return ports


def _install(service, folder, changes):
    """Write the service's files into a folder, and return its command line."""
    changes = {service.mounts[service.name]: str(folder), **changes}
    shipped = "\n".join([*service.command, *service.files.values()])
    assert not [old for old in changes if old not in shipped], "the shipped configuration moved"
    pattern = re.compile("|".join(map(re.escape, changes)))

    def localise(text):
        return pattern.sub(lambda match: changes[match[0]], text)

    for name, text in service.files.items():
        (folder / name).write_text(localise(text))
    return [localise(word) for word in service.command]


@contextmanager
def _running(server):
    try:
        server.start()
        yield server
    finally:
        if server.process:
            server.kill()
