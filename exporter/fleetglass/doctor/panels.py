"""A dashboard's queries, as a browser would send them for the last hour."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from fleetglass.bundle.panel_lint import panels
from fleetglass.core.records.clock import HOUR, MINUTE, SECOND, Millis
from fleetglass.doctor.grafana_api import Node

# Short, because a query is run to see that it works, on a backend that others use too.
RANGE = HOUR
STEP = MINUTE

_VARIABLE = re.compile(r"\$\{(\w+)(?::([\w:]+))?\}|\$(\w+)")


class Query(NamedTuple):
    panel: str
    backend: str
    datasource: str
    model: Node


def queries(board: Node, now: Millis) -> Iterator[Query]:
    values = _built_in(now) | {v["name"]: _value(v) for v in board["templating"]["list"]}
    for panel in panels(board):
        for target in panel.get("targets", ()):
            source = target.get("datasource") or panel["datasource"]
            texts = {key: _filled(target[key], values) for key in target.keys() & {"expr", "query"}}
            model = target | texts | {"datasource": source, "intervalMs": STEP}
            model["maxDataPoints"] = RANGE // STEP
            yield Query(f"{board['title']}: {panel['title']}", source["type"], source["uid"], model)


def _built_in(now: Millis) -> dict[str, str]:
    step = f"{STEP // SECOND}s"
    return {
        "__from": str(now - RANGE),
        "__to": str(now),
        "__range": f"{RANGE // SECOND}s",
        "__range_s": str(RANGE // SECOND),
        "__range_ms": str(RANGE),
        "__interval": step,
        "__interval_ms": str(STEP),
        "__rate_interval": step,
        "__auto": step,
    }


def _value(variable: Node) -> str:
    """What a variable holds when its page opens. A choice that needs data is left empty."""
    chosen = variable.get("current", {}).get("value") or ""
    chosen = chosen[0] if isinstance(chosen, list) else chosen
    return variable.get("allValue") or ".*" if chosen == "$__all" else str(chosen)


def _filled(text: str, values: dict[str, str]) -> str:
    def fill(match: re.Match[str]) -> str:
        if (value := values.get(match[1] or match[3])) is None:
            return match[0]
        if match[2] == "date:seconds":
            return str(int(value) // SECOND)
        return json.dumps(value) if match[2] in ("doublequote", "json") else value

    return _VARIABLE.sub(fill, text)
