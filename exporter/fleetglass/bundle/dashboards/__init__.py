"""The Grafana dashboards. Each page is one module, written in the words of the others."""

import json
from importlib import import_module
from types import ModuleType

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from fleetglass.bundle.dashboards.fitting import fitted
from fleetglass.bundle.options import Options
from fleetglass.features import modules

_OWN = "overview", "alerts", "team", "exporter"


def pages() -> dict[str, ModuleType]:
    """Each is a module with a `build()`, whose name is a file's name and the end of a uid."""
    found = (*(import_module(f"{__name__}.{name}") for name in _OWN), *modules("dashboards"))
    return {page.__name__.rpartition(".")[2]: page for page in found if hasattr(page, "build")}


def render(options: Options) -> dict[str, str]:
    """Each dashboard's file name and JSON text."""
    return {f"{name}.json": _text(page, options) for name, page in pages().items()}


def _text(page: ModuleType, options: Options) -> str:
    built = json.loads(JSONEncoder().encode(page.build()))
    return json.dumps(fitted(built, options), sort_keys=True, indent=2, ensure_ascii=False) + "\n"
