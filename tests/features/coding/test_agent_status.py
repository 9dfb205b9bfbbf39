import stat
from contextlib import contextmanager

import httpx
import pytest

from fleetglass.core.records.clock import MINUTE, wall_clock
from fleetglass.sidecar.app import create_app
from fleetglass.sidecar.server import listen, serving
from tests.fleets import Observer
from tests.hook_events import floor, states

HELLO = {"status": "active", "agentType": "crawler", "cwd": "/work/shop", "currentTask": "Index"}
PATH = "/api/agent/bot/status"


@pytest.fixture
def seen(tmp_path):
    with Observer(tmp_path) as observer:
        yield observer


@contextmanager
def served(seen, sidecar=True):
    with listen(0) as listener, serving(create_app(seen.state, sidecar), listener):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=address, trust_env=False) as client:
            yield client


@pytest.fixture
def client(seen, tmp_path):
    with served(seen) as client:
        client.headers["Authorization"] = f"Bearer {(tmp_path / 'token').read_text().strip()}"
        yield client


@pytest.mark.parametrize("read_between", [False, True])
def test_reports_merge_whether_or_not_they_have_been_read(seen, client, read_between):
    for body in (HELLO, {"currentTool": "fetch"}, {"currentTask": None}):
        answer = client.post(PATH, json=body).json()
        if read_between:
            seen.read(wall_clock())
    assert (answer["status"], answer["agentType"], answer["project"]) == (
        "active",
        "crawler",
        "shop",
    )
    assert (answer["currentTask"], answer["currentTool"]) == (None, "fetch")
    agent = floor(seen.read(wall_clock()))["bot"]
    assert (agent.state, agent.presence.task, agent.presence.tool) == ("active", "", "fetch")


def test_each_report_leads_to_its_state(seen, client):
    for body, state in [
        (HELLO, "active"),
        ({"awaitingUser": True, "awaitingMessage": "May I?"}, "needs_you"),
        ({"status": "active"}, "needs_you"),
        ({"awaitingUser": False}, "active"),
        ({"hookEvent": "Stop"}, "finished"),
        ({"awaitingUser": True, "awaitingMessage": "Ready"}, "finished"),
        ({"hookEvent": "UserPromptSubmit"}, "active"),
        ({"status": "idle"}, "idle"),
        ({"status": "offline"}, "offline"),
        ({"currentTask": "Still gone"}, "offline"),
    ]:
        assert client.post(PATH, json=body).json()["state"] == state
        assert states(seen.read(wall_clock())) == {"bot": state}


def test_reports_are_refused_while_too_many_are_unread(seen, client, monkeypatch):
    monkeypatch.setattr("fleetglass.features.coding.actions.status_reports.MAX_WAITING", 2)
    assert [client.post(PATH, json=HELLO).status_code for _ in range(3)] == [200, 200, 503]
    seen.read(wall_clock())
    assert client.post(PATH, json={}).json()["currentTask"] == "Index"


def test_reported_tool_calls_count_once(seen, client):
    past = {"transcriptTools": [{"tool": "grep", "timestamp": "2026-01-01T00:00:00Z"}]}
    client.post(PATH, json=HELLO | past | {"hookEvent": "PreToolUse", "toolName": "fetch"})
    client.post(PATH, json=past | {"hookEvent": "PostToolUse", "toolName": "fetch"})
    counts = seen.read(wall_clock() + 2 * MINUTE).samples("tool_calls_total")
    assert counts == {("shop", "grep", "ok"): 1, ("shop", "fetch", "ok"): 1}


@pytest.mark.parametrize("body", [{}, {"status": "active"}, HELLO | {"status": "offline"}])
def test_a_stranger_that_is_offline_or_has_no_type_is_skipped(seen, client, body):
    assert client.post(PATH, json=body).json() == {"ok": True, "skipped": True}
    assert not states(seen.read(wall_clock()))


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": HELLO, "headers": {"Authorization": ""}}, 401),
        ({"json": HELLO, "headers": {"Authorization": "Bearer wröng".encode()}}, 401),
        ({"json": HELLO, "headers": {"Origin": "http://127.0.0.1:1"}}, 403),
        ({"json": HELLO, "headers": {"Origin": "null"}}, 403),
        ({"json": HELLO, "headers": {"Host": "elsewhere.test"}}, 400),
        ({"json": HELLO | {"lastMessage": "x" * 300_000}}, 413),
        ({"json": HELLO | {"status": "dancing"}}, 400),
        ({"content": b"\xff{"}, 400),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(seen, client, request_, status):
    assert client.post(PATH, **request_).status_code == status
    assert not states(seen.read(wall_clock()))


def test_the_token_is_private_and_lasts(seen, client, tmp_path):
    assert stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600
    with served(seen) as again:
        assert again.post(PATH, json=HELLO, headers=client.headers).status_code == 200


def test_without_the_sidecar_there_is_no_route_and_no_token(seen, tmp_path):
    with served(seen, sidecar=False) as client:
        assert client.post(PATH, json=HELLO).status_code == 404
    assert not (tmp_path / "token").exists()
