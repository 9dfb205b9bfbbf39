"""The few requests that doctor makes of Grafana. A Viewer may make them all."""

from typing import Any
from urllib.parse import quote

import httpx

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.endpoint import Endpoint
from fleetglass.core.delivery.worker import safe_message
from fleetglass.core.ledger.deliveries import Signal
from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import Millis

Node = dict[str, Any]

# The name under which Grafana lists its own rules, beside those of its datasources.
OWN_RULES = "grafana"


class GrafanaError(Exception):
    """Grafana's reason, safe to show. The status is 0 when it did not answer."""

    def __init__(self, words: str, status: int = 0) -> None:
        super().__init__(words)
        self.status = status


class Grafana:
    def __init__(self, endpoint: Endpoint) -> None:
        self._route = Route("grafana", Signal.STATE, endpoint, Level.METADATA, identity="")
        self.address = endpoint.address.rstrip("/")
        self.client = httpx.Client(
            base_url=endpoint.url,
            headers=dict(endpoint.headers),
            timeout=endpoint.timeout,
            trust_env=endpoint.may_use_proxy,
        )

    def dashboard(self, uid: str) -> Node | None:
        try:
            board: Node = self._ask(f"dashboards/uid/{uid}", "dashboard")
        except GrafanaError as refusal:
            if refusal.status == httpx.codes.NOT_FOUND:
                return None
            raise
        return board

    def test_datasource(self, uid: str) -> None:
        try:
            self._ask(f"datasources/uid/{quote(uid, safe='')}/health", "status")
        except GrafanaError as refusal:
            # Older Tempo plugins test themselves only in the browser.
            if "not implemented" not in str(refusal).lower():
                raise

    def rules(self, source: str) -> list[Node]:
        found = self._ask(f"prometheus/{quote(source, safe='')}/api/v1/rules", "data")
        return [rule for group in found.get("groups") or () for rule in group["rules"]]

    def rows(self, query: Node, start: Millis, end: Millis) -> int:
        """Run one query as a panel does, and count what it finds."""
        body = {"from": str(start), "to": str(end), "queries": [query | {"refId": "A"}]}
        frames = self._ask("ds/query", "results", body).get("A", {}).get("frames") or ()
        columns = (frame.get("data", {}).get("values") or [()] for frame in frames)
        return sum(len(first) for first, *_ in columns)

    def safe(self, message: str) -> str:
        return safe_message(message, self._route).rstrip(".")

    def _ask(self, path: str, key: str, body: Node | None = None) -> Any:
        try:
            response = self.client.request("POST" if body else "GET", f"api/{path}", json=body)
        except httpx.HTTPError as error:
            raise GrafanaError(self.safe(str(error) or type(error).__name__)) from None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        # A query that failed can come with any status.
        failure = answer.get("results", {}).get("A", {}).get("error")
        if response.is_success and key in answer and not failure:
            return answer[key]
        said = failure or answer.get("message") or "not an answer of Grafana's API"
        status = response.status_code
        raise GrafanaError(self.safe(said if failure else f"HTTP {status}: {said}"), status)
