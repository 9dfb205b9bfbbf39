"""A head start on the price list, for a command that finds no ledger."""

import argparse
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from fleetglass.cli import flags
from fleetglass.core.processes.preloading import preloaded
from fleetglass.core.settings import LEDGER, home_of
from fleetglass.features.coding import PRICE_LIST


def preloading_prices(argv: Sequence[str]) -> ExitStack:
    """It looks at `--home` alone, since a command's whole parser takes long to import."""
    parser = argparse.ArgumentParser(
        formatter_class=flags.FIXED_WIDTH, add_help=False, exit_on_error=False
    )
    flags.add_home(parser)
    stack = ExitStack()
    # The command reports what is wrong with its arguments or its state folder.
    with suppress(Exception):
        home = home_of(vars(parser.parse_known_args(argv)[0]))
        if (os.cpu_count() or 1) > 1 and not (home / LEDGER).exists():
            # A third of the library's time goes on a client for downloads, which we never use.
            stack.enter_context(preloaded(PRICE_LIST, hollow=["genai_prices"]))
    return stack
