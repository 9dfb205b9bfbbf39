"""Every source, in the order of reading."""

from importlib import import_module
from typing import Any

from fleetglass.core.pipeline.listing import Listed, Stage
from fleetglass.core.pipeline.source import Source
from fleetglass.features import features

_LISTED = [
    Listed("actions", f"{__package__}.dropped.Dropped", Stage.SPOOL, spending=True),
    *(
        source._replace(path=f"{feature.__name__}.{source.path}")
        for feature in features()
        for source in feature.SOURCES
    ),
]
SOURCES = {source.name: source for source in sorted(_LISTED, key=lambda source: source.stage)}
SPENDING = tuple(name for name, source in SOURCES.items() if source.spending)


def source_class(name: str) -> type[Source[Any]]:
    module, _, kind = SOURCES[name].path.rpartition(".")
    found: type[Source[Any]] = getattr(import_module(module), kind)
    return found
