"""The alert rules as Grafana provisions them, and the bundled stack's notifications."""

from typing import Any

from fleetglass.bundle import rules
from fleetglass.bundle.options import Options
from fleetglass.bundle.service import RETENTION, as_yaml, unexpanded
from fleetglass.core.settings import Settings

FOLDER = "grafana/provisioning/alerting"
RULES_FILE = f"{FOLDER}/fleetglass.yaml"
NOTIFICATIONS_FILE = f"{FOLDER}/notifications.yaml"

# The URL is often a credential, and these files are readable by all.
WEBHOOK_VARIABLE = "FLEETGLASS_ALERT_WEBHOOK_URL"

INTERVAL = "30s"
RECEIVER = "fleetglass-webhook"

POLICY = {
    "receiver": RECEIVER,
    # A group is sent whole whenever it changes, so each alert is a group of its own.
    "group_by": ["..."],
    "group_wait": "1s",
    # After a sleep, every alert looks expired until its rule next runs. A group that is looked at
    # in that moment is sent again, so groups are looked at seldom.
    "group_interval": "5m",
    "repeat_interval": RETENTION,
    # An agent that is answered and soon asks again must be announced again.
    "routes": [{"matchers": ['subject="coding_agent"'], "group_interval": INTERVAL}],
}


def for_stack(settings: Settings) -> dict[str, str]:
    texts = files(Options(sidecar_url=f"http://127.0.0.1:{settings.port}"))
    return texts | _notifications() if settings.alert_webhook_url else texts


def files(options: Options) -> dict[str, str]:
    group = {
        "orgId": 1,
        "name": rules.GROUP,
        "folder": unexpanded(options.folder),
        "interval": INTERVAL,
        "rules": [_rule(rule, options) for rule in rules.rules(options.selector)],
    }
    return {RULES_FILE: as_yaml({"apiVersion": 1, "groups": [group]})}


def withdrawal() -> dict[str, str]:
    """Grafana keeps what was once provisioned until it is told otherwise."""
    gone = {"resetPolicies": [1], "deleteContactPoints": [{"orgId": 1, "uid": RECEIVER}]}
    return {f"{FOLDER}/withdrawal.yaml": as_yaml({"apiVersion": 1, **gone})}


def _notifications() -> dict[str, str]:
    receiver = {
        "uid": RECEIVER,
        "type": "webhook",
        "disableResolveMessage": True,
        # With braces, a `$` in the URL would be expanded a second time.
        "settings": {"url": f"${WEBHOOK_VARIABLE}"},
    }
    document = {
        "apiVersion": 1,
        "contactPoints": [{"orgId": 1, "name": RECEIVER, "receivers": [receiver]}],
        "policies": [{"orgId": 1, **POLICY}],
    }
    return {NOTIFICATIONS_FILE: as_yaml(document)}


def _rule(rule: rules.Rule, options: Options) -> dict[str, Any]:
    root = f"{options.grafana_url}/" if options.grafana_url else "{{ externalURL }}"
    query = {"expr": rule.expression, "instant": True, "range": False}
    above_zero = {"evaluator": {"type": "gt", "params": [0]}}
    threshold = {"type": "threshold", "expression": "A", "conditions": [above_zero]}
    return {
        "uid": f"fleetglass-{rule.name}",
        "title": rule.title,
        "condition": "B",
        "data": [
            _step("A", options.prometheus_uid, query, seconds=600),
            _step("B", "__expr__", threshold, seconds=0),
        ],
        "for": "0s",
        # The query is empty when all is well.
        "noDataState": "OK",
        # A restart of Prometheus must neither raise an alert nor resolve one.
        "execErrState": "KeepLast",
        "labels": rule.labels,
        "annotations": rule.annotations(root, options.sidecar_url),
    }


def _step(name: str, datasource: str, model: dict[str, Any], seconds: int) -> dict[str, Any]:
    return {
        "refId": name,
        "datasourceUid": datasource,
        "relativeTimeRange": {"from": seconds, "to": 0},
        "model": {"refId": name, **model},
    }
