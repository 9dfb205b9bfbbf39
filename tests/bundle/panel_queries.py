"""The rendered dashboards, and their queries as Grafana sends them."""

import json
import re
import time

import pytest

from fleetglass.bundle import dashboards
from fleetglass.bundle.options import Options
from tests.backends import CLIENT

DAY = 86_400
SIDECAR = "http://localhost:7790"


def rendered(options):
    texts = dashboards.render(options)
    return {name.removesuffix(".json"): json.loads(text) for name, text in texts.items()}


BOARDS = rendered(Options(sidecar_url=SIDECAR))
PANELS = {
    f"{name}: {panel['title']}": panel
    for name, board in BOARDS.items()
    for panel in board["panels"]
    if panel.get("targets")
}
# What each variable that starts on a choice of its own holds at first: all, nothing or a default.
UNTOUCHED = {
    variable["name"]: variable.get("allValue") or variable.get("current", {}).get("value", "")
    for board in BOARDS.values()
    for variable in board["templating"]["list"]
}
FORMATS = {"": str, "doublequote": json.dumps, "regex": re.escape}


def targets(backend):
    return [
        (name, target)
        for name, panel in PANELS.items()
        for target in panel["targets"]
        if target["datasource"]["type"] == backend
    ]


def interpolate(query, *, milliseconds=60_000, step=60, **variables):
    values = UNTOUCHED | variables
    values["__range_ms"], values["__range"] = milliseconds, f"{round(milliseconds / 1000)}s"
    values["__interval"] = values["__auto"] = f"{step}s"

    def value(match):
        return FORMATS[match[2] or ""](values[match[1] or match[3]])

    return re.sub(r"\$\{([a-z_]+)(?::(\w+))?\}|\$([a-z_]+)", value, query)


def trace_query(prometheus, page, trace):
    """What the Trace panel sends to Tempo while the box holds this text."""
    [variable] = [v for v in BOARDS[page]["templating"]["list"] if v["name"] == "trace_query"]
    [row] = prometheus.query(
        interpolate(variable["query"], trace=trace).removeprefix("query_result")
    )
    [target] = [t for name, t in targets("tempo") if name.startswith(f"{page}:")]
    return interpolate(target["query"], trace_query=row["metric"]["query"])


def since(days, now=None):
    """The start of an offered range, which is on the edge of a bar."""
    return (int(now or time.time()) // DAY - days) * DAY


def ask(server, target, start, end=None, step=DAY // 2, **variables):
    """Send a target to its backend, and return the result list."""
    end = round(end or time.time(), 3)
    milliseconds = round((end - start) * 1000)
    query = interpolate(target["expr"], milliseconds=milliseconds, step=step, **variables)
    if target["datasource"]["type"] == "loki":
        url, instant = f"{server.url}/loki/api/v1/query", target["queryType"] == "instant"
        span = {"start": start, "end": f"{end:.3f}", "limit": target.get("maxLines", "")}
    else:
        url, instant = f"{server.url}/api/v1/query", target.get("instant")
        span = {"start": start // step * step, "end": end // step * step, "step": step}
    url, times = (url, {"time": f"{end:.3f}"}) if instant else (f"{url}_range", span)
    reply = CLIENT.post(url, data={"query": query, **times})
    assert reply.status_code == 200, (query, reply.text)
    return reply.json()["data"]["result"]


def shown(prometheus, panel, label=None, index=0):
    """A stat's number, or a table's column by one of its labels."""
    rows = ask(prometheus, PANELS[panel]["targets"][index], since(10), time.time() + 2)
    column = {row["metric"].get(label): float(row["value"][1]) for row in rows}
    return pytest.approx(column if label else column[None])
