"""Flags that several commands share. Each is named after its setting."""

import argparse
from functools import partial

# Each added argument makes a formatter, and one that measures the terminal loads `shutil`.
FIXED_WIDTH = partial(argparse.HelpFormatter, width=80)


def add_home(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", metavar="DIR", help="the state folder")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add_home(parser)
    parser.add_argument("--agents-dir", metavar="DIR", help="the agents directory")
    parser.add_argument("--content", metavar="LEVEL", help="what to store: metadata, logs or full")


def add_sending(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    parser.add_argument("--remote-write-url", metavar="URL", help="where to push metrics")
    parser.add_argument(
        "--history",
        action="store_true",
        help="also send copied sessions, and all from before a destination was added",
    )


def add_port(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", help="the loopback port to serve on (default 7790)")
