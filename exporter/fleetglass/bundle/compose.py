"""The compose file in its three forms: for `fleetglass up`, for a clone, for a clone's demo."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fleetglass.bundle import alerting, gateway, grafana
from fleetglass.bundle.backends import LOKI, PROMETHEUS, TEMPO
from fleetglass.bundle.gateway import GATEWAY
from fleetglass.bundle.grafana import GRAFANA
from fleetglass.bundle.service import Service, unexpanded
from fleetglass.core.settings import Settings

Document = dict[str, Any]

BACKENDS = (PROMETHEUS, LOKI, TEMPO)
SERVICES = (GRAFANA, *BACKENDS, GATEWAY)
STATEFUL = tuple(service.name for service in SERVICES if service.data)

LEDGER_LABEL = "fleetglass.ledger"

# Snap's Docker can start no container while this is true.
NO_NEW_PRIVILEGES_VARIABLE = "FLEETGLASS_NO_NEW_PRIVILEGES"

_INTERNAL, _PUBLISHED = "backends", "published"
_NETWORKS = {
    _INTERNAL: {
        # A container that is only on this network has no route out of the stack.
        "internal": True,
        # With an address here, the host would let all its users reach the backends directly.
        "driver_opts": {"com.docker.network.bridge.inhibit_ipv4": "true"},
    },
    _PUBLISHED: {},
}
_NO_NEW_PRIVILEGES = f"no-new-privileges:${{{NO_NEW_PRIVILEGES_VARIABLE}:-true}}"
_CONFINED = {
    "networks": [_INTERNAL],
    "cap_drop": ["ALL"],
    "security_opt": [_NO_NEW_PRIVILEGES],
    # The one driver that both Docker and Podman know and can limit.
    "logging": {"driver": "json-file", "options": {"max-size": "10m"}},
}
# An engine may hand every container a proxy, which can reach none of them.
_NO_PROXY = {"NO_PROXY": "*", "no_proxy": "*"}


def for_host(
    settings: Settings,
    folder: Path,
    project: str,
    ledger: str,
    volumes: Mapping[str, str],
    *,
    demo: bool,
) -> Document:
    """No exporter: it runs on the host. `volumes` names an existing one for each of STATEFUL."""
    ports = str(settings.grafana_port), str(settings.gateway_port)
    document = _stack(project, settings, *ports, demo=demo)
    _require(document, GATEWAY, gateway.SECRET_VARIABLE)
    if settings.alert_webhook_url:
        _require(document, GRAFANA, alerting.WEBHOOK_VARIABLE)
    for service in document["services"].values():
        service["labels"][LEDGER_LABEL] = ledger
        # The only policy that every Podman can resume after a reboot.
        service["restart"] = "always"
        # A relabelled mount reaches the engine as SOURCE:TARGET, which no colon survives.
        if ":" in str(folder):
            binds = (mount for mount in service["volumes"] if isinstance(mount, dict))
            for mount in binds:
                mount["bind"] = {"create_host_path": False}
    document["volumes"] = {key: {"name": volumes[key], "external": True} for key in STATEFUL}
    return document


def for_clone(defaults: Settings) -> Document:
    document = _with_exporter("fleetglass", defaults, ["serve", "--no-sidecar"], demo=False)
    exporter = document["services"]["exporter"]
    # A lock counts only while the process that it names exists.
    exporter["pid"] = "host"
    exporter["environment"] |= {
        "HOME": "${HOME}",
        "FLEETGLASS_AGENTS_DIR": "${FLEETGLASS_AGENTS_DIR:-}",
        "FLEETGLASS_CONTENT": "${FLEETGLASS_CONTENT:-}",
    }
    # Docker cannot mount a folder only if it exists, and home is the one that everybody has.
    # It keeps its path, because run records name their logs by absolute path.
    watched = "${FLEETGLASS_MOUNT:-${HOME}}"
    # Runs are recorded in local time. Docker Desktop may refuse this file, and take a copy.
    zone = "${FLEETGLASS_LOCALTIME:-/etc/localtime}"
    exporter["volumes"] += [
        _read_only(watched, watched),
        _read_only(zone, "/etc/localtime"),
        "ledger:/state",
    ]
    # SELinux would deny it the user's files, and relabelling those would lock others out.
    exporter["security_opt"] = [_NO_NEW_PRIVILEGES, "label:disable"]
    document["volumes"]["ledger"] = {}
    for service in document["services"].values():
        service["restart"] = "unless-stopped"
    return document


def for_demo(defaults: Settings) -> Document:
    """Each start of the demo has a new ledger, so the backends' data must not outlive it."""
    document = _with_exporter("fleetglass-demo", defaults, ["demo"], demo=True)
    document["services"]["exporter"]["init"] = True
    for backend in BACKENDS:
        service = document["services"][backend.name]
        service["volumes"].remove(_volume(backend))
        del document["volumes"][backend.name]
        # Podman refuses to give a tmpfs an owner.
        service["tmpfs"] = [f"{backend.data}:mode=1777"]
        # However the exporter ends, the kernel ends every process that shares its namespace.
        service["pid"] = "service:exporter"
    return document


def _require(document: Document, service: Service, variable: str) -> None:
    """Hand on a secret from `up`'s environment, since all users may read the rendered files."""
    environment = document["services"][service.name]["environment"]
    environment[variable] = f"${{{variable}:?start this stack with fleetglass up}}"


def _with_exporter(project: str, defaults: Settings, command: list[str], *, demo: bool) -> Document:
    document = _stack(
        project,
        defaults,
        f"${{FLEETGLASS_GRAFANA_PORT:-{defaults.grafana_port}}}",
        f"${{FLEETGLASS_GATEWAY_PORT:-{defaults.gateway_port}}}",
        demo=demo,
    )
    # The gateway makes its secret in a volume that only it and the exporter have.
    secret = f"secret:{gateway.SECRET_FOLDER}"
    document["volumes"]["secret"] = {}
    document["services"][GATEWAY.name]["volumes"].append(secret)
    document["services"]["exporter"] = {
        "build": ".",
        # Or an image built before `git pull` would keep running.
        "pull_policy": "build",
        "command": command,
        "environment": {
            "FLEETGLASS_HOME": "/state",
            "XDG_CACHE_HOME": "/state/cache",
            "FLEETGLASS_STACK_URL": f"http://{GATEWAY.address}",
            "FLEETGLASS_STACK_SECRET_FILE": gateway.SECRET_FILE,
            # A container's host name changes each time it is made.
            "FLEETGLASS_MACHINE": "${FLEETGLASS_MACHINE:-local}",
            # Passed only when set: an empty TZ means UTC, whatever /etc/localtime says.
            "TZ": None,
            **_NO_PROXY,
        },
        "volumes": [f"{secret}:ro"],
        # So that the gateway is the first to mount the volume, which sets its mode.
        "depends_on": [GATEWAY.name],
        # Root needs this to read other users' private files; the mounts still forbid writing.
        "cap_add": ["DAC_OVERRIDE"],
        **_CONFINED,
    }
    return document


def _stack(
    project: str, settings: Settings, grafana_port: str, gateway_port: str, *, demo: bool
) -> Document:
    services = {service.name: _container(service) for service in SERVICES}
    services[GRAFANA.name]["labels"]["fleetglass.alerting"] = _digest(alerting.for_stack(settings))
    for service, port in (GRAFANA, grafana_port), (GATEWAY, gateway_port):
        services[service.name] |= {
            "ports": [f"127.0.0.1:{port}:{service.port}"],
            "networks": [_INTERNAL, _PUBLISHED],
        }
    health = f"http://localhost:{GRAFANA.port}/api/health"
    services[GRAFANA.name] |= {
        "entrypoint": ["sh", "-c", unexpanded(grafana.ENTRYPOINT)],
        "environment": grafana.environment(grafana_port, demo),
        "healthcheck": {
            "test": ["CMD", "curl", "-fsS", "--noproxy", "localhost", health],
            "interval": "5s",
            # The first start migrates the database.
            "start_period": "3m",
        },
    }
    return {
        "name": project,
        "services": services,
        "networks": _NETWORKS,
        "volumes": {name: {} for name in STATEFUL},
    }


def _container(service: Service) -> Document:
    # Compose drops the SELinux label of a mount whose folder it may not create.
    relabelled = {"bind": {"selinux": "z", "create_host_path": True}}
    volumes = [_read_only(f"./{name}", path) | relabelled for name, path in service.mounts.items()]
    return {
        "image": service.image,
        "user": str(service.user),
        **({"command": list(service.command)} if service.command else {}),
        "volumes": [*volumes, _volume(service)] if service.data else volumes,
        "environment": dict(_NO_PROXY),
        # Compose replaces a container when a label changes, but not when a mounted file does.
        "labels": {"fleetglass.configuration": _digest(service.files)},
        **_CONFINED,
    }


def _digest(texts: Mapping[str, str]) -> str:
    return hashlib.sha256("".join(texts.values()).encode()).hexdigest()[:12]


def _volume(service: Service) -> str:
    return f"{service.name}:{service.data}"


def _read_only(source: str, target: str) -> Document:
    return {
        "type": "bind",
        "source": source,
        "target": target,
        "read_only": True,
        "bind": {"create_host_path": False},
    }
