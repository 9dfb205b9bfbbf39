import json
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml

from fleetglass.bundle import alerting, lint
from fleetglass.bundle.grafana import GRAFANA
from fleetglass.core.errors import Problem
from fleetglass.core.settings import Settings
from tests.bundle.panel_queries import BOARDS

FILES = GRAFANA.files | alerting.for_stack(Settings(home=Path(), alert_webhook_url="http://a"))
SET = [alerting.WEBHOOK_VARIABLE]
SOURCE = ("provisioning/datasources/fleetglass.yaml", "datasources", 1)
PROVIDER = ("provisioning/dashboards/fleetglass.yaml", "providers", 0)
GROUP = (alerting.RULES_FILE, "groups", 0)
RULE = (*GROUP, "rules", 1)
RANGE = (*RULE, "data", 0, "relativeTimeRange")
RECEIVER = (alerting.NOTIFICATIONS_FILE, "contactPoints", 0, "receivers", 0)
POLICY = (alerting.NOTIFICATIONS_FILE, "policies", 0)


def test_the_shipped_files_are_sound():
    boards = {f"{name}.json": json.dumps(board) for name, board in BOARDS.items()}
    assert not list(lint.faults(FILES | alerting.withdrawal() | boards, SET))


@pytest.mark.parametrize(
    ("page", "kind", "change", "said"),
    [
        ("live", "nodeGraph", {"refId": "nodes"}, "its query nodes finds nothing"),
        ("live", "nodeGraph", {"refId": "edges"}, "its query edges finds nothing"),
        ("run", "traces", {"query": "$trace"}, "until a trace id"),
        ("session", "traces", {"query": " ${trace:raw}"}, "until a trace id"),
    ],
)
def test_a_panel_that_fails_when_empty_is_named(page, kind, change, said):
    board = deepcopy(BOARDS[page])
    [panel] = [panel for panel in board["panels"] if panel["type"] == kind]
    panel["targets"][0] |= change
    with pytest.raises(Problem, match=f"page.json: {panel['title']} .*{said}"):
        lint.checked({"page.json": json.dumps(board)})


@pytest.mark.parametrize(
    ("place", "key", "value", "said"),
    [
        (GROUP[:1], "apiVersion", None, "apiVersion: 1"),
        (SOURCE, "isDefault", True, "more than one"),
        (SOURCE, "type", None, "has no type"),
        (SOURCE, "uid", "fleetglass-tempo", "used twice"),
        (SOURCE, "uid", "a.b", "is not 1 to 40"),
        (PROVIDER, "options", {}, "has no path"),
        (PROVIDER, "type", "folder", "not `file`"),
        (GROUP, "name", None, "has no name"),
        (GROUP, "folder", None, "has no folder"),
        (GROUP, "folder", "$TEAM", "$TEAM is not set"),
        *((GROUP, "interval", bad, "multiple of 10s") for bad in (None, "0s", "15s", "-10s", 60)),
        (RULE, "uid", None, "is not 1 to 40"),
        (RULE, "uid", "a" * 41, "is not 1 to 40"),
        (RULE, "title", None, "has no title"),
        (RULE, "title", "FleetglassExporterAbsent", "used twice"),
        (RULE, "condition", None, "names none"),
        (RULE, "condition", "C", "names none"),
        (RULE, "data", None, "has no data"),
        (RULE, "for", "soon", "not a duration"),
        (RULE, "noDataState", "Ok", "unknown noDataState"),
        (RULE, "execErrState", "NoData", "unknown execErrState"),
        (RULE, "missing_series_evals_to_resolve", 0, "of zero"),
        (RULE, "labels", {"agent": "{{ $labels.id }}"}, "$labels is not set"),
        (RULE, "notification_settings", {"receiver": "grafana-default-email"}, "no contact point"),
        (RANGE[:-1], "datasourceUid", None, "has no datasourceUid"),
        (RANGE, "from", 600.0, "whole seconds"),
        (RANGE, "to", 600, "not above"),
        (RECEIVER, "settings", {}, "has no settings"),
        (RECEIVER, "settings", {"url": "${HOOK}"}, "$HOOK is not set"),
        (RECEIVER, "type", None, "has no type"),
        (RECEIVER, "uid", "a b", "is not 1 to 40"),
        (POLICY, "routes", [{"receiver": "grafana-default-email"}], "no contact point"),
    ],
)
def test_each_mistake_is_named(place, key, value, said):
    name, *path = place
    node = reduce(getitem, path, document := yaml.load(FILES[name], yaml.CSafeLoader))
    if value is None:
        del node[key]
    else:
        node[key] = value
    assert said in " ".join(lint.faults({name: yaml.dump(document, Dumper=yaml.CSafeDumper)}, SET))


def test_broken_yaml_and_a_webhook_with_no_url_stop_the_writing():
    with pytest.raises(Problem, match="is not YAML"):
        lint.checked({alerting.RULES_FILE: "groups: ["})
    with pytest.raises(Problem, match="FLEETGLASS_ALERT_WEBHOOK_URL is not set"):
        lint.checked(FILES)
