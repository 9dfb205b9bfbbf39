"""What launchd or systemd says of the service that runs the schedule."""

import re
import subprocess
import sys

from fleetglass.features.jobs.records.services import ServiceStatus

TIMEOUT_SECONDS = 5
# How `launchctl` exits for a label that is not loaded.
_NOT_LOADED = 113


def status(service: str) -> ServiceStatus:
    try:
        return _launchd(service) if sys.platform == "darwin" else _systemd(service)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ServiceStatus.UNKNOWN


def _launchd(label: str) -> ServiceStatus:
    answer = _ask("launchctl", "list", label)
    if answer.returncode:
        return ServiceStatus.STOPPED if answer.returncode == _NOT_LOADED else ServiceStatus.UNKNOWN
    return (
        ServiceStatus.RUNNING
        if re.search(r'"PID" = [1-9]', answer.stdout)
        else ServiceStatus.LOADED
    )


def _systemd(unit: str) -> ServiceStatus:
    """The user's unit of that name, or else the system's."""
    silent = False
    for scope in ("--user", "--system"):
        answer = _ask(
            "systemctl", scope, "show", "-p", "LoadState,ActiveState,SubState", "--", unit
        )
        said = dict(re.findall(r"(\w+)=(.*)", answer.stdout))
        if answer.returncode or "LoadState" not in said:
            silent = True
        elif said["LoadState"] != "not-found":
            if said.get("ActiveState") not in ("active", "activating", "reloading"):
                return ServiceStatus.STOPPED
            return (
                ServiceStatus.RUNNING if said.get("SubState") == "running" else ServiceStatus.LOADED
            )
    return ServiceStatus.UNKNOWN if silent else ServiceStatus.STOPPED


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )
