"""Start and stop the bundled stack. A state folder has one stack, and a ledger its own volumes."""

import hashlib
import os
import secrets
import socket
from pathlib import Path
from typing import NamedTuple

import msgspec

from fleetglass.actions import docker
from fleetglass.actions.private_files import PRIVATE, write_whole
from fleetglass.bundle import alerting, compose, gateway, grafana, lint, tree
from fleetglass.bundle.service import as_yaml
from fleetglass.delivery.destinations import (
    RunningStack,
    gateway_secret_file,
    running_stack,
    running_stack_file,
)
from fleetglass.delivery.endpoint import Endpoint, read_secret
from fleetglass.errors import Problem
from fleetglass.settings import Settings, private_folder

PROJECT_LABEL = "com.docker.compose.project"
OWNER_LABEL = "fleetglass.stack"
BIRTH_LABEL = "fleetglass.birth"
SECRET_BYTES = 18


class Stack(NamedTuple):
    grafana_url: str
    gateway_url: str
    password_file: Path
    protected: bool = True

    @property
    def password(self) -> str:
        return self.password_file.read_text().strip()


class _Container(NamedTuple):
    project: str
    ledger: str
    ports: str


def start(settings: Settings, ledger_id: str, *, demo: bool = False) -> Stack | None:
    """None without a usable Docker; `docker.unavailable()` says why."""
    if docker.unavailable():
        return None
    project, ledger, folder = _project(settings), _digest(ledger_id), settings.home / "stack"
    variables = _webhook(settings)
    configuration = lint.checked(tree.configuration(settings), variables)
    if not variables and (folder / alerting.NOTIFICATIONS_FILE).exists():
        configuration |= alerting.withdrawal()
    running = _running()
    _check_ports(settings, project, running)
    stack, secret_file = _addresses(settings), gateway_secret_file(settings)
    for path in stack.password_file, secret_file:
        _ensure_secret(path)
    variables[grafana.PASSWORD_VARIABLE] = stack.password
    variables[gateway.SECRET_VARIABLE] = read_secret(secret_file)
    running_stack_file(settings).unlink(missing_ok=True)
    # Containers hold on to a deleted folder, and would never see the one written in its place.
    if any(c.project == project and (c.ledger != ledger or not folder.is_dir()) for c in running):
        _take_down(project)

    volumes = {name: f"{project}-{ledger}-{name}" for name in compose.STATEFUL}
    births = _ensure_volumes(project, list(volumes.values()))
    document = compose.for_host(settings, project, ledger, volumes, demo=demo)
    texts = {"compose.yaml": as_yaml(document), **configuration}
    tree.write(private_folder(folder), texts)
    for stray in tree.strays(folder, texts):
        stray.unlink()

    docker.compose(
        project,
        *("--file", str(folder / "compose.yaml"), "up", "--detach", "--wait", "--remove-orphans"),
        environment=variables,
    )
    data = _digest(" ".join(births[volumes[backend.name]] for backend in compose.BACKENDS))
    note = RunningStack(stack.gateway_url, ledger_id, data, stack.grafana_url, protected=True)
    tree.write(folder, {running_stack_file(settings).name: msgspec.json.encode(note).decode()})
    return stack


def started(settings: Settings) -> Stack | None:
    """The stack that was last started, on the ports that it was given, unless it was stopped."""
    if not (note := running_stack(settings)):
        return None
    stack = _addresses(settings)
    return Stack(note.grafana or stack.grafana_url, note.url, stack.password_file, note.protected)


def stop(settings: Settings, volumes: bool = False) -> None:
    """With `volumes`, also delete the data of every ledger that this state folder has had."""
    # First, so that nothing is sent to whatever takes the port next.
    running_stack_file(settings).unlink(missing_ok=True)
    if reason := docker.unavailable():
        raise Problem(reason)
    project = _project(settings)
    _take_down(project)
    if volumes and (names := _births(project)):
        docker.ask("volume", "rm", *names)


def _addresses(settings: Settings) -> Stack:
    return Stack(
        grafana_url=f"http://localhost:{settings.grafana_port}",
        gateway_url=f"http://127.0.0.1:{settings.gateway_port}",
        password_file=settings.home / "grafana-password",
    )


def _webhook(settings: Settings) -> dict[str, str]:
    if not settings.alert_webhook_url:
        return {}
    endpoint = Endpoint(settings.alert_webhook_url).checked("alert_webhook_url")
    return {alerting.WEBHOOK_VARIABLE: endpoint.url}


def _project(settings: Settings) -> str:
    # From the path, so that the stack can be found after its state folder is deleted.
    return f"fleetglass-{_digest(os.path.realpath(settings.home))}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _take_down(project: str) -> None:
    docker.compose(project, "down", "--remove-orphans")


def _label(name: str) -> str:
    return '{{.Label "' + name + '"}}'


def _running() -> list[_Container]:
    columns = "|".join([_label(PROJECT_LABEL), _label(compose.LEDGER_LABEL), "{{.Ports}}"])
    return [_Container(*row.split("|", 2)) for row in docker.ask("ps", "--format", columns)]


def _check_ports(settings: Settings, project: str, running: list[_Container]) -> None:
    claimed = {settings.port: "FLEETGLASS_PORT"}
    for port, variable in (
        (settings.grafana_port, "FLEETGLASS_GRAFANA_PORT"),
        (settings.gateway_port, "FLEETGLASS_GATEWAY_PORT"),
    ):
        if port in claimed:
            raise Problem(f"{claimed[port]} and {variable} are both {port}. Change one.")
        claimed[port] = variable
        holder = next((c.project for c in running if f"127.0.0.1:{port}->" in c.ports), None)
        if holder == project:
            continue
        advice = f"{variable} to a free port."
        if holder:
            raise Problem(
                f"Port {port} is taken by the stack {holder}. "
                f"Stop it with `docker compose -p {holder} down`, or set {advice}"
            )
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except PermissionError:
            raise Problem(f"Port {port} is reserved for root. Set {advice}") from None
        except OSError:
            raise Problem(f"Port {port} is taken. Set {advice}") from None


def _ensure_volumes(project: str, names: list[str]) -> dict[str, str]:
    """Each volume is born with a random mark, which tells a new one however the old one went."""
    births = _births(project)
    for name in names:
        if name not in births:
            births[name] = secrets.token_hex(8)
            owner, birth = f"{OWNER_LABEL}={project}", f"{BIRTH_LABEL}={births[name]}"
            docker.ask("volume", "create", "--label", owner, "--label", birth, name)
    return births


def _births(project: str) -> dict[str, str]:
    owned, columns = f"label={OWNER_LABEL}={project}", "{{.Name}}|" + _label(BIRTH_LABEL)
    rows = docker.ask("volume", "ls", "--filter", owned, "--format", columns)
    return dict(row.split("|", 1) for row in rows)


def _ensure_secret(path: Path) -> None:
    if path.exists() and path.read_bytes().strip():
        path.chmod(PRIVATE)
    else:
        write_whole(path, secrets.token_urlsafe(SECRET_BYTES).encode() + b"\n")
