"""`fleetglass completion`."""

import argparse

import shtab

from fleetglass.cli import commands, make_parser


def run(args: argparse.Namespace) -> int:
    print(shtab.complete(make_parser(commands()), args.shell))
    return 0
