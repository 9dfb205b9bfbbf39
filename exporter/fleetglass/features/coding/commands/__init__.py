"""`cost`, `sessions` and `hooks`. Every command may read this, so it imports nothing slow."""

from argparse import ArgumentParser
from importlib import import_module

from fleetglass.cli import flags
from fleetglass.cli.command import Command


def _cost(parser: ArgumentParser) -> None:
    import_module(f"{__name__}.cost").configure(parser)


def _sessions(parser: ArgumentParser) -> None:
    import_module(f"{__name__}.sessions").configure(parser)


def _quota(parser: ArgumentParser) -> None:
    flags.add_reading(parser)
    parser.add_argument("--json", action="store_true", help="print the limits as JSON")


def _hooks(parser: ArgumentParser) -> None:
    from fleetglass.features.coding import clients

    parser.add_argument(
        "action",
        choices=("install", "uninstall"),
        help="add the hook to the client's settings, or remove it",
    )
    names = ", ".join(client.name for client in clients.ALL if client.hooks)
    parser.add_argument("--client", metavar="NAME", help=f"one of {names}; the first by default")
    parser.add_argument(
        "--scope",
        choices=("user", "project"),
        default="user",
        help="all your projects (the default), or the one in this directory",
    )
    parser.add_argument(
        "--status-line",
        action="store_true",
        help="add Claude Code's status line too, or remove only that",
    )
    parser.add_argument("--dry-run", action="store_true", help="show the change and make none")
    flags.add_home(parser)


COMMANDS = (
    Command(
        "cost",
        "report tokens and estimated spend",
        _cost,
        position=80,
        is_brief=True,
        needs_prices=True,
    ),
    Command(
        "sessions",
        "list coding sessions, or explain one",
        _sessions,
        position=82,
        is_brief=True,
        needs_prices=True,
    ),
    Command(
        "quota", "show how far each plan's limits are used", _quota, position=86, is_brief=True
    ),
    Command("hooks", "connect a coding client, or disconnect it", _hooks, position=100),
)
