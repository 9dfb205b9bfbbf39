"""The command line. It gathers the `COMMANDS` of `arguments` and of each feature's `commands`."""

import argparse
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from fleetglass import __version__
from fleetglass.cli import arguments
from fleetglass.cli.command import Command
from fleetglass.core.errors import explain, printable
from fleetglass.features import parts


class Parser(argparse.ArgumentParser):
    def parse_known_args(self, *args: Any, **options: Any) -> Any:
        """An unknown flag is refused by its own command, whose --help lists the right ones."""
        known, unknown = super().parse_known_args(*args, **options)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return known, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fleetglass: {printable(message)}. See `{self.prog} --help`.\n")


def commands() -> dict[str, Command]:
    """By name, in the order of --help."""
    declared = (each for part in (arguments, *parts("commands")) for each in part.COMMANDS)
    return {each.name: each for each in sorted(declared, key=lambda each: each.position)}


def make_parser(configured: Collection[str]) -> Parser:
    """For some commands only, since each takes time to build. With none, it lists them all."""
    parser = Parser(
        prog="fleetglass", description="Traces, metrics and logs from what AI agents leave behind."
    )
    parser.add_argument("--version", action="version", version=f"fleetglass {__version__}")
    parser.epilog = "Start with `fleetglass up`. Each command has its own --help."
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in commands().items():
        if name in configured:
            command.configure(
                choices.add_parser(name, help=command.summary, description=command.summary)
            )
        elif not configured:
            choices.add_parser(name, help=command.summary)
    return parser


def _expire_hook_events(args: argparse.Namespace) -> None:
    from fleetglass.core.settings import expire_hook_events

    # A state folder that cannot be named is for the command to report, and `record` runs its job.
    with suppress(Exception):
        expire_hook_events(vars(args))


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = make_parser(commands().keys() & argv[:1]).parse_args(argv or ["--help"])
    command = commands()[argv[0]]
    try:
        if command.expires_hook_events:
            _expire_hook_events(args)
        status: int = command.module().run(args)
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
