"""Grafana's server: who may look, what it reads, and that it calls nobody."""

from fleetglass.bundle.backends import LOKI, PROMETHEUS, TEMPO
from fleetglass.bundle.options import Options
from fleetglass.bundle.service import RETENTION, Service, as_yaml, kept_secret, unexpanded

DATA = "/var/lib/grafana"
DASHBOARDS = "/etc/grafana/dashboards"

USER = "admin"
PASSWORD_VARIABLE = "FLEETGLASS_ADMIN_PASSWORD"

_KEPT_PASSWORD = f"{DATA}/admin-password"

# Given no password, Grafana would take `admin`; this makes one up and keeps it in the volume.
ENTRYPOINT = f"""\
set -e
[ -n "$GF_SECURITY_ADMIN_PASSWORD" ] ||
  echo "Sign in as {USER}. For the password, run: docker compose exec grafana cat {_KEPT_PASSWORD}"
{kept_secret("GF_SECURITY_ADMIN_PASSWORD", _KEPT_PASSWORD)}\
export GF_SECURITY_ADMIN_PASSWORD
# An engine may hand every container a proxy. The webhook can need it; the backends are beside us.
export NO_PROXY="{PROMETHEUS.name},{LOKI.name},{TEMPO.name},${{NO_PROXY:-$no_proxy}}"
exec /run.sh
"""


def environment(published_port: str, demo: bool) -> dict[str, str]:
    return {
        "GF_SECURITY_ADMIN_PASSWORD": f"${{{PASSWORD_VARIABLE}:-}}",
        "GF_AUTH_ANONYMOUS_ENABLED": "true" if demo else "false",
        "GF_AUTH_ANONYMOUS_ORG_ROLE": "Viewer",
        "GF_USERS_ALLOW_SIGN_UP": "false",
        # Grafana's own /metrics asks for no sign-in.
        "GF_METRICS_ENABLED": "false",
        # Otherwise any page could read the dashboards by pointing its own domain at loopback.
        "GF_SERVER_ENFORCE_DOMAIN": "true",
        "GF_SERVER_DOMAIN": "localhost",
        "GF_SERVER_ROOT_URL": f"http://localhost:{published_port}/",
        "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": f"{DASHBOARDS}/overview.json",
        "GF_DASHBOARDS_MIN_REFRESH_INTERVAL": "1s",
        "GF_LOG_LEVEL": "warn",
        # An alert is announced again once Grafana has forgotten doing so, by default in 5 days.
        "GF_UNIFIED_ALERTING_NOTIFICATION_LOG_RETENTION": RETENTION,
        # Each of the rest would contact the internet.
        "GF_ANALYTICS_REPORTING_ENABLED": "false",
        "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
        "GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES": "false",
        "GF_ANALYTICS_FEEDBACK_LINKS_ENABLED": "false",
        "GF_NEWS_NEWS_FEED_ENABLED": "false",
        "GF_SNAPSHOTS_EXTERNAL_ENABLED": "false",
        "GF_SECURITY_DISABLE_GRAVATAR": "true",
        "GF_PLUGINS_PREINSTALL_DISABLED": "true",
        "GF_PLUGINS_PREINSTALL_AUTO_UPDATE": "false",
        "GF_PLUGINS_PLUGIN_ADMIN_ENABLED": "false",
        "GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED": "true",
    }


def provider(folder: str, path: str) -> str:
    """The file that has Grafana load the dashboards at a path into a folder."""
    source = {"name": "fleetglass", "type": "file", "folder": unexpanded(folder)}
    return as_yaml({"apiVersion": 1, "providers": [source | {"options": {"path": path}}]})


def _uid(backend: Service) -> str:
    return f"fleetglass-{backend.name}"


def _datasource(backend: Service, **options: object) -> dict[str, object]:
    return {
        "name": backend.name.title(),
        "type": backend.name,
        "uid": _uid(backend),
        "access": "proxy",
        "url": f"http://{backend.address}",
        "isDefault": backend is PROMETHEUS,
        "editable": False,
        "jsonData": options,
    }


# Provisioning expands `$NAME` from the environment; `$$` leaves a `$` for Grafana's own variables.
_LOG_TO_TRACE = {
    "name": "Trace",
    "matcherType": "label",
    "matcherRegex": "trace_id",
    "datasourceUid": _uid(TEMPO),
    "url": "$${__value.raw}",
}
_TRACE_TO_LOGS = {
    "datasourceUid": _uid(LOKI),
    "spanStartTimeShift": "-1m",
    "spanEndTimeShift": "1m",
    "tags": [{"key": "service.name", "value": "service_name"}],
    "customQuery": True,
    "query": '{$${__tags}} | trace_id="$${__trace.traceId}"',
}
_DATASOURCES = [
    # The exporter repeats unchanged state at this interval.
    _datasource(PROMETHEUS, timeInterval="15s", httpMethod="POST"),
    _datasource(LOKI, derivedFields=[_LOG_TO_TRACE]),
    _datasource(TEMPO, tracesToLogsV2=_TRACE_TO_LOGS),
]

GRAFANA = Service(
    name="grafana",
    image="grafana/grafana:13.2.3",
    user=472,
    port=3000,
    files={
        "provisioning/datasources/fleetglass.yaml": as_yaml(
            {"apiVersion": 1, "prune": True, "datasources": _DATASOURCES}
        ),
        "provisioning/dashboards/fleetglass.yaml": provider(Options.folder, DASHBOARDS),
    },
    mounts={
        "grafana/provisioning/datasources": "/etc/grafana/provisioning/datasources",
        "grafana/provisioning/dashboards": "/etc/grafana/provisioning/dashboards",
        "grafana/provisioning/alerting": "/etc/grafana/provisioning/alerting",
        "grafana/dashboards": DASHBOARDS,
    },
    data=DATA,
)
