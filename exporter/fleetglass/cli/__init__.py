"""The command line. A command is a function in `arguments`, and a module whose `run` does it."""

import argparse
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from fleetglass import __version__
from fleetglass.cli import arguments
from fleetglass.core.errors import explain, printable

COMMANDS = {
    "up": "start the Grafana stack and the exporter",
    "down": "stop the Grafana stack",
    "demo": "run `up` on an invented fleet",
    "serve": "run the exporter and the sidecar, without the stack",
    "export": "read the sources, send what is new, and exit",
    "metrics": "print the metrics once",
    "top": "show the fleet in the terminal",
    "cost": "report tokens and estimated spend",
    "task": "price, route and run tasks under a budget",
    "hooks": "connect Claude Code, or disconnect it",
    "record": "run a command and record it",
    "init": "scaffold runner scripts, a service unit and starter jobs",
    "bundle": "write the dashboards and rules for your own Grafana",
    "doctor": "check the settings, sources and destinations",
    "completion": "print a shell's completion script",
}
# These do not read the hook's events, so they delete those that have waited too long.
EXPIRING = ("record", "init", "bundle", "down")


class Parser(argparse.ArgumentParser):
    def parse_known_args(self, *args: Any, **options: Any) -> Any:
        """An unknown flag is refused by its own command, whose --help lists the right ones."""
        known, unknown = super().parse_known_args(*args, **options)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return known, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fleetglass: {printable(message)}. See `{self.prog} --help`.\n")


def make_parser(configured: Collection[str]) -> Parser:
    """For some commands only, since each takes time to build. With none, it lists them all."""
    parser = Parser(
        prog="fleetglass", description="Traces, metrics and logs from what AI agents leave behind."
    )
    parser.add_argument("--version", action="version", version=f"fleetglass {__version__}")
    parser.epilog = "Start with `fleetglass up`. Each command has its own --help."
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in configured or COMMANDS:
        command = commands.add_parser(name, help=COMMANDS[name], description=COMMANDS[name])
        if configured:
            getattr(arguments, name)(command)
    return parser


def _expire_hook_events(args: argparse.Namespace) -> None:
    from fleetglass.core.settings import expire_hook_events

    # A state folder that cannot be named is for the command to report, and `record` runs its job.
    with suppress(Exception):
        expire_hook_events(vars(args))


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = make_parser(COMMANDS.keys() & argv[:1]).parse_args(argv or ["--help"])
    try:
        if argv[0] in EXPIRING:
            _expire_hook_events(args)
        status: int = import_module(f"{__name__}.{argv[0]}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("FLEETGLASS_DEBUG"):
            raise
        print(f"fleetglass: {explain(error)}", file=sys.stderr)
        return 1
    return status
