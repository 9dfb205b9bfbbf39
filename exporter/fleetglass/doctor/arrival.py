"""Whether a probe can be read back: a backend can answer 200 and store nothing."""

import json
import time

from fleetglass.core.ledger.deliveries import Signal
from fleetglass.core.records.clock import SECOND, wall_clock
from fleetglass.core.signals.exporter_metrics import PROBE
from fleetglass.doctor import panels
from fleetglass.doctor.destinations import Probe
from fleetglass.doctor.finding import FAIL, OK, Finding
from fleetglass.doctor.grafana_api import Grafana, GrafanaError, Node

BACKENDS = {Signal.AMOUNTS: "prometheus", Signal.LOGS: "loki", Signal.TRACES: "tempo"}
PAUSE_SECONDS = 0.5


def awaited(grafana: Grafana, probe: Probe, uid: str, machine: str, deadline: float) -> Finding:
    query = lookup(probe, machine) | {
        "datasource": {"type": BACKENDS[probe.route.signal], "uid": uid}
    }
    what = f"The probe for {probe.route.signal} to {probe.route.endpoint.address}"
    while True:
        try:
            if grafana.rows(query, probe.at - panels.RANGE, wall_clock() + SECOND):
                return Finding(OK, f"{what} arrived in datasource {uid}.")
            why = ""
        except GrafanaError as refusal:
            why = f" ({refusal})"
        if time.monotonic() >= deadline:
            advice = "Check that both use the same backend and tenant, or raise --wait."
            return Finding(FAIL, f"{what} is not in datasource {uid}{why}. {advice}")
        time.sleep(PAUSE_SECONDS)


def lookup(probe: Probe, machine: str) -> Node:
    """By the labels that the dashboards use, so that a collector that renames them shows."""
    name, trace_id = json.dumps(machine, ensure_ascii=False), probe.trace_id.hex()
    if probe.route.signal is Signal.TRACES:
        return {"queryType": "traceId", "query": trace_id}
    if probe.route.signal is Signal.LOGS:
        stream = f'{{service_name="fleetglass", service_instance_id={name}}}'
        return {"queryType": "range", "expr": f'{stream} | trace_id="{trace_id}"', "maxLines": 1}
    fresh = f"timestamp({PROBE.name}{{instance={name}}}) >= {probe.at // SECOND}"
    return {"expr": fresh, "instant": True, "range": False}
