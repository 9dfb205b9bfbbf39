"""The panel that draws one trace, and the variables that choose it."""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import tempo

from fleetglass.bundle.dashboards.page import text_box
from fleetglass.bundle.dashboards.panels import panel
from fleetglass.bundle.dashboards.queries import PROMETHEUS, TEMPO, defaulted

NO_TRACE = "{ false }"


def trace(title: str, about: str, *, empty: str) -> model.Panel:
    """Its page needs `trace_choice`."""
    target = tempo.Dataquery(query="$trace_query", query_type="traceql", datasource=TEMPO)
    return panel(dashboard.Panel().type("traces"), title, about, empty, target)


def trace_choice() -> list[Builder[model.VariableModel]]:
    """A box for a trace id, and a hidden query: that id, or else a search that finds nothing.

    Grafana takes an empty query for an id, and shows an error. Its variables have no conditions,
    so Prometheus makes the choice, without reading any series.
    """
    given = 'label_replace(vector(1), "given", ${trace:doublequote}, "", "")'
    found = f'label_replace({given}, "query", "$1", "given", " *([0-9a-fA-F]{{16,32}}) *")'
    query = (
        dashboard.QueryVariable("trace_query")
        .datasource(PROMETHEUS)
        .query(f"query_result(group by (query) ({defaulted(found, 'query', NO_TRACE)}))")
        .regex('/query="(.*)"/')
        .refresh(model.VariableRefresh.ON_DASHBOARD_LOAD)
        .hide(model.VariableHide.HIDE_VARIABLE)
    )
    query.build().skip_url_sync = True
    return [text_box("trace", "Trace id"), query]
