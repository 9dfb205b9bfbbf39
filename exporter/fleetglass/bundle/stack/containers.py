"""What an engine holds: running containers, the ports that they take, and volumes."""

import secrets
import socket
from typing import NamedTuple

from fleetglass.bundle.compose import LEDGER_LABEL
from fleetglass.bundle.stack.docker import Engine
from fleetglass.core.errors import Problem
from fleetglass.core.settings import Settings

PROJECT_LABEL = "com.docker.compose.project"
OWNER_LABEL = "fleetglass.stack"
BIRTH_LABEL = "fleetglass.birth"


class Container(NamedTuple):
    project: str
    ledger: str
    ports: str


def running(engine: Engine) -> list[Container]:
    columns = "|".join([engine.label(PROJECT_LABEL), engine.label(LEDGER_LABEL), "{{.Ports}}"])
    return [Container(*row.split("|", 2)) for row in engine.ask("ps", "--format", columns)]


def check_ports(engine: Engine, settings: Settings, project: str, found: list[Container]) -> None:
    claimed = {settings.port: "FLEETGLASS_PORT"}
    for port, variable in (
        (settings.grafana_port, "FLEETGLASS_GRAFANA_PORT"),
        (settings.gateway_port, "FLEETGLASS_GATEWAY_PORT"),
    ):
        if port in claimed:
            raise Problem(f"{claimed[port]} and {variable} are both {port}. Change one.")
        claimed[port] = variable
        holder = next((c.project for c in found if f"127.0.0.1:{port}->" in c.ports), None)
        if holder == project:
            continue
        advice = f"{variable} to a free port."
        if holder:
            raise Problem(
                f"Port {port} is taken by the stack {holder}. "
                f"Stop it with {engine.compose_line(holder, 'down')}, or set {advice}"
            )
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except PermissionError:
            raise Problem(f"Port {port} is reserved for root. Set {advice}") from None
        except OSError:
            raise Problem(f"Port {port} is taken. Set {advice}") from None


def ensure_volumes(engine: Engine, project: str, names: list[str]) -> dict[str, str]:
    """Each volume is born with a random mark, which tells a new one however the old one went."""
    marks = births(engine, project)
    for name in names:
        if name not in marks:
            marks[name] = secrets.token_hex(8)
            owner, birth = f"{OWNER_LABEL}={project}", f"{BIRTH_LABEL}={marks[name]}"
            engine.ask("volume", "create", "--label", owner, "--label", birth, name)
    return marks


def births(engine: Engine, project: str) -> dict[str, str]:
    """The marks of a project's volumes, by their names."""
    owned, columns = f"label={OWNER_LABEL}={project}", "{{.Name}}|" + engine.label(BIRTH_LABEL)
    rows = engine.ask("volume", "ls", "--filter", owned, "--format", columns)
    return dict(row.split("|", 1) for row in rows)
