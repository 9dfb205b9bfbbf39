"""How the command line, or a feature, declares a command without importing what it does."""

from argparse import ArgumentParser
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Command(NamedTuple):
    name: str
    summary: str
    # Adds its arguments to its parser.
    configure: Callable[[ArgumentParser], None]
    # In --help, which lists the lowest first.
    position: int
    # For one that does not read the hook's events: it deletes those that have waited too long.
    expires_hook_events: bool = False
    # For one that answers and exits: nothing is collected or torn down, which would only delay it.
    is_brief: bool = False
    # For a brief one that may be the first to book usage.
    needs_prices: bool = False

    def module(self) -> ModuleType:
        """Its `run` does the work. It has the command's name, in the declaring file's package."""
        return import_module(f".{self.name}", import_module(self.configure.__module__).__package__)
