"""The Grafana dashboards: those that span features, and those in each feature's `dashboards`."""

import json
from importlib import import_module

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import Dashboard

from fleetglass.bundle.dashboards.fitting import fitted
from fleetglass.bundle.dashboards.links import UID_PREFIX
from fleetglass.bundle.options import Options
from fleetglass.features import modules

_OWN = "overview", "alerts", "team", "exporter"


def pages() -> dict[str, Dashboard]:
    """What each module's `build()` gives, by the end of its uid, which is also its file's name."""
    found = (*(import_module(f"{__name__}.{name}") for name in _OWN), *modules("dashboards"))
    built = (module.build() for module in found if hasattr(module, "build"))
    return {page.uid.removeprefix(UID_PREFIX): page for page in built}


def render(options: Options) -> dict[str, str]:
    """Each dashboard's file name and JSON text."""
    return {f"{name}.json": _text(page, options) for name, page in pages().items()}


def _text(page: Dashboard, options: Options) -> str:
    built = json.loads(JSONEncoder().encode(page))
    return json.dumps(fitted(built, options), sort_keys=True, indent=2, ensure_ascii=False) + "\n"
