"""Which sources are on this machine, in words."""

from collections.abc import Iterator
from contextlib import suppress

from fleetglass.core.pipeline.registry import SOURCES, source_class
from fleetglass.core.pipeline.source import Memory
from fleetglass.core.settings import Settings


def sources_found(settings: Settings) -> Iterator[str]:
    """What cannot be looked at is left out here, and reported when it is read."""
    for name in SOURCES:
        with suppress(OSError):
            yield from source_class(name)(settings, Memory("", {}, {}, lambda _: {})).describe()
