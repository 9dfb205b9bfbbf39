"""`record` and `init`. Every command may read this, so it imports nothing slow."""

import argparse
from argparse import ArgumentParser
from contextlib import suppress

from fleetglass.cli import flags
from fleetglass.cli.command import Command

PARTS = {
    "runners": "the scripts through which the sidecar starts agents and jobs",
    "jobs": "a heartbeat and log hygiene, with the runners",
    "agents": "an agent that summarises failures, and one that troubleshoots",
    "service": "a systemd or launchd user service for `fleetglass serve`",
}


def _record(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s JOB [--timeout SECONDS] [--lock] -- CMD [ARG ...]"
    parser.add_argument(
        "--timeout", type=_seconds, metavar="SECONDS", help="stop it after this long and exit 124"
    )
    parser.add_argument(
        "--lock", action="store_true", help="skip it and exit 75 while the job is already running"
    )
    # Taken verbatim and split in `run`, because argparse drops a `--` from the command's own words.
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="JOB -- CMD", help="the job's id and its command"
    )
    parser.set_defaults(parser=parser)


def _init(parser: ArgumentParser) -> None:
    for part, meaning in PARTS.items():
        parser.add_argument(f"--{part}", action="store_true", help=f"write {meaning}")
    parser.add_argument("--all", action="store_true", help="write all of these")
    parser.add_argument(
        "--force", action="store_true", help="replace files that differ, after a backup of each"
    )
    flags.add_reading(parser)
    flags.add_port(parser)


def _seconds(text: str) -> float:
    from threading import TIMEOUT_MAX

    with suppress(ValueError):
        if 0 < float(text) < TIMEOUT_MAX:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number of seconds above 0")


COMMANDS = (
    Command(
        "record", "run a command and record it", _record, position=110, expires_hook_events=True
    ),
    Command(
        "init",
        "scaffold runner scripts, a service unit and starter jobs",
        _init,
        position=120,
        expires_hook_events=True,
    ),
)
