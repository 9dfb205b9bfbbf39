"""A user service that keeps `fleetglass serve` running."""

import os
import plistlib
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fleetglass.core.settings import Settings
from fleetglass.features.jobs.actions.scaffold.environment import PYTHON, carried
from fleetglass.features.jobs.actions.scaffold.placing import ScaffoldFile

NAME = "fleetglass"
COMMAND = (*PYTHON, "-m", "fleetglass", "serve")
# Slow enough that a port which is taken does not fill the log.
RESTART_SECONDS = 10

_UNIT = """\
[Unit]
Description=fleetglass exporter

[Service]
# systemd refuses quotes in a program's path, but not in an argument.
ExecStart=/bin/sh -c 'exec "$$0" "$$@"' {command}
{environment}
Restart=on-failure
RestartSec={restart}
# Runs that were started from the sidecar outlive it.
KillMode=process

[Install]
WantedBy=default.target
"""


class UserService(NamedTuple):
    file: ScaffoldFile
    # What the user types to start it.
    start: str


def service(settings: Settings, platform: str, environ: Mapping[str, str]) -> UserService:
    # The sidecar starts agents, which are found on the user's PATH.
    variables = carried(settings) | {"PATH": environ.get("PATH", os.defpath)}
    if platform == "darwin":
        return _launchd(variables, settings.home / "serve.log")
    return _systemd(variables, Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"))


def _launchd(variables: dict[str, str], log: Path) -> UserService:
    job = {
        "Label": NAME,
        "ProgramArguments": COMMAND,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_SECONDS,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    path = Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
    start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"
    return UserService(ScaffoldFile(path, plistlib.dumps(job, sort_keys=False)), start)


def _systemd(variables: dict[str, str], config: Path) -> UserService:
    unit = _UNIT.format(
        # Only a command line expands variables.
        command=" ".join(_quoted(word).replace("$", "$$") for word in COMMAND),
        environment="\n".join(f"Environment={_quoted('='.join(v))}" for v in variables.items()),
        restart=RESTART_SECONDS,
    )
    start = f"systemctl --user daemon-reload && systemctl --user enable --now {NAME}"
    return UserService(
        ScaffoldFile(config / "systemd" / "user" / f"{NAME}.service", os.fsencode(unit)), start
    )


def _quoted(word: str) -> str:
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%"}
    return '"' + word.translate(escapes | {c: f"\\x{c:02x}" for c in range(ord(" "))}) + '"'
