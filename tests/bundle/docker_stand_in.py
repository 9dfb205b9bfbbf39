"""Enough of `docker` to start and stop a stack, with an engine that is a JSON file.

With STAND_IN_PODMAN set to what `podman info` should say, it is Podman.
"""

import json
import os
import re
import sys
from pathlib import Path

import yaml

path = Path(os.environ["STAND_IN_ENGINE"])
engine = json.loads(path.read_text())
words = sys.argv[1:]
podman = os.environ.get("STAND_IN_PODMAN")


def values(flag):
    return [words[index + 1] for index, word in enumerate(words) if word == flag]


def show(labels, **fields):
    def fill(match):
        return labels.get(match[1], "") if match[1] else fields[match[2]]

    label = r"index \.Labels" if podman else r"\.Label"
    print(re.sub(r"{{(?:" + label + r' "(.*?)"|\.(\w+))}}', fill, values("--format")[0]))


def up(project, file):
    document = yaml.safe_load(Path(file).read_text())
    volumes = [volume["name"] for volume in document["volumes"].values()]
    assert set(volumes) <= set(engine["volumes"]), "external volume not found"
    engine["stacks"][project] = {
        "services": document["services"],
        "volumes": volumes,
        "password": os.environ["FLEETGLASS_ADMIN_PASSWORD"],
        "secret": os.environ.get("FLEETGLASS_GATEWAY_SECRET"),
        "webhook": os.environ.get("FLEETGLASS_ALERT_WEBHOOK_URL"),
        "arguments": words,
        "host": os.environ.get("DOCKER_HOST"),
        "no_new_privileges": os.environ.get("FLEETGLASS_NO_NEW_PRIVILEGES"),
    }
    engine["events"].append("up")
    print("Container grafana Healthy", file=sys.stderr)


for word, message in engine["failing"].items():
    if word == " ".join(words) or word in words[2:]:
        sys.exit(message)

match words:
    case ["version"] | ["compose", "ls"]:
        pass
    case ["--version"]:
        print("podman version 4.3.1" if podman else "Docker version 28.2.2")
    case ["compose", "version"]:
        print(engine.get("compose", "Docker Compose version v2.39.4"))
    case ["info", *_] if podman:
        print(podman)
    case ["compose", "--project-name", project, "--file", file, "up", *_]:
        up(project, file)
    case ["compose", "--project-name", project, "down", *_]:
        engine["stacks"].pop(project, None)
        engine["events"].append("down")
    case ["ps", *_]:
        for project, stack in engine["stacks"].items():
            for service in stack["services"].values():
                ports = [re.sub(r":(\d+)$", r"->\1/tcp", port) for port in service.get("ports", [])]
                labels = service["labels"] | {"com.docker.compose.project": project}
                show(labels, Ports=", ".join(ports))
    case ["volume", "create", *_, name]:
        engine["volumes"].setdefault(name, dict(pair.split("=") for pair in values("--label")))
    case ["volume", "ls", *_]:
        _, key, wanted = values("--filter")[0].split("=")
        for name, labels in engine["volumes"].items():
            if labels.get(key) == wanted:
                show(labels, Name=name)
    case ["volume", "rm", *names]:
        for name in names:
            assert not any(name in s["volumes"] for s in engine["stacks"].values()), "in use"
            del engine["volumes"][name]
    case _:
        sys.exit(f"unknown command: {words}")

path.write_text(json.dumps(engine))
