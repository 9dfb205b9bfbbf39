"""HTML from the `templates` folders of the sidecar and the features. Every value is escaped."""

from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
)

from fleetglass.core.records.clock import DAY, HOUR, MINUTE, SECOND, Millis, wall_clock
from fleetglass.features import features
from fleetglass.top.wording import dollars, tokens

_UNITS = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))


def link(path: str, **query: object) -> str:
    return f"{path}?{urlencode(query, errors='replace')}"


def duration(millis: Millis | None) -> str:
    if millis is None:
        return ""
    size, unit = next((each for each in _UNITS if millis >= 2 * each[0]), _UNITS[-1])
    return f"{millis // size:.0f} {unit}"


def ago(moment: Millis) -> str:
    passed = wall_clock() - moment
    if abs(passed) < 5 * SECOND:
        return "now"
    return f"{duration(passed)} ago" if passed > 0 else f"in {duration(-passed)}"


def stamp(moment: Millis) -> str:
    return f"{datetime.fromtimestamp(moment / SECOND):%a %Y-%m-%d %H:%M:%S}"


def feature_folders(name: str) -> dict[str, Path]:
    """The folder of that name, such as `static`, of each feature that has one."""
    folders = (Path(feature.__path__[0], name) for feature in features())
    return {folder.parent.name: folder for folder in folders if folder.is_dir()}


_OF_FEATURES = {name: FileSystemLoader(path) for name, path in feature_folders("templates").items()}
_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("fleetglass.sidecar"), PrefixLoader(_OF_FEATURES)]),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters |= {each.__name__: each for each in (duration, ago, stamp, dollars, tokens)}


def fragment(template: str, /, **values: object) -> HTMLResponse:
    # A file's name need not be valid UTF-8.
    return HTMLResponse(_TEMPLATES.get_template(template).render(values).encode(errors="replace"))
