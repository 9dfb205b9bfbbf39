"""The command line. It gathers the `COMMANDS` of `arguments` and of each feature's `commands`."""

import argparse
import gc
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from fleetglass import __version__
from fleetglass.cli import arguments, flags
from fleetglass.cli.command import Command
from fleetglass.core.errors import explain, printable
from fleetglass.features import FEATURES


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=flags.FIXED_WIDTH, **options)

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    def parse_known_args(self, *args: Any, **options: Any) -> Any:
        """An unknown flag is refused by its own command, whose --help lists the right ones."""
        known, unknown = super().parse_known_args(*args, **options)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return known, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fleetglass: {printable(message)}. See `{self.prog} --help`.\n")


def commands() -> Iterator[Command]:
    """One feature after another, so that a search imports none beyond the one that it finds."""
    yield from arguments.COMMANDS
    for feature in FEATURES:
        if find_spec(part := f"fleetglass.features.{feature}.commands"):
            yield from import_module(part).COMMANDS


def make_parser(listed: Iterable[Command], with_arguments: bool = True) -> Parser:
    parser = Parser(
        prog="fleetglass", description="Traces, metrics and logs from what AI agents leave behind."
    )
    parser.add_argument("--version", action="version", version=f"fleetglass {__version__}")
    parser.epilog = "Start with `fleetglass up`. Each command has its own --help."
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for each in sorted(listed, key=lambda each: each.position):
        own = choices.add_parser(
            each.name, help=each.summary, description=each.summary, add_help=with_arguments
        )
        if with_arguments:
            each.configure(own)
    return parser


def _tend_hook(command: Command, args: argparse.Namespace) -> None:
    from fleetglass.core.settings import private_home
    from fleetglass.features.coding.actions import hook_script

    # A state folder that cannot be used is for the command to report, and `record` runs its job.
    with suppress(Exception):
        home = private_home(vars(args))
        if command.expires_hook_events:
            hook_script.expire(home)
        hook_script.renew(home)


def _named_in(argv: Sequence[str]) -> Command | None:
    return next((each for each in commands() if each.name in argv[:1]), None)


def program() -> int:
    """`main`, for a process that does nothing else."""
    if not ((command := _named_in(sys.argv[1:])) and command.is_brief):
        return main()
    gc.disable()
    if command.needs_prices:
        from fleetglass.cli.first_run import preloading_prices

        with preloading_prices(sys.argv[2:]):
            status = main()
    else:
        status = main()
    # After an error, `main` has not flushed.
    with suppress(Exception):
        sys.stdout.flush()
    os._exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if not (command := _named_in(argv)):
        # This prints the help or the version, or refuses the first word.
        parser = make_parser(commands(), with_arguments=False)
        parser.parse_args(argv or ["--help"])
        parser.error("name the command first")
    args = make_parser([command]).parse_args(argv)
    try:
        if "home" in args or command.expires_hook_events:
            _tend_hook(command, args)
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
