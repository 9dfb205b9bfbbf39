"""The features, and how the core and the shells find their parts."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

FEATURES = (
    "jobs",
    "coding",
    "work",
    "tasks",
    "gardens",
    "forge",
    "console",
)


def features() -> list[ModuleType]:
    return [import_module(f"{__name__}.{feature}") for feature in FEATURES]


@cache
def parts(name: str) -> tuple[ModuleType, ...]:
    """That part of each feature which has it, such as `routes`. It is imported only now."""
    paths = (f"{__name__}.{feature}.{name}" for feature in FEATURES)
    return tuple(import_module(path) for path in paths if find_spec(path))


@cache
def modules(name: str) -> tuple[ModuleType, ...]:
    """The same, each followed by its files where it is a folder."""
    from pkgutil import iter_modules

    found: list[ModuleType] = []
    for part in parts(name):
        files = iter_modules(getattr(part, "__path__", []), f"{part.__name__}.")
        found += [part, *(import_module(file.name) for file in files)]
    return tuple(found)
