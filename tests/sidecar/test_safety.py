import asyncio
import os
import re
import time
from socket import create_connection

import httpx
import pytest
from starlette.routing import WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from fleetglass.bundle import tree
from fleetglass.core.settings import Settings
from fleetglass.sidecar import site
from fleetglass.sidecar.app import create_app
from fleetglass.sidecar.server import addresses
from fleetglass.sidecar.sign_in import LINK_SECONDS, SESSION_SECONDS, SignIn
from tests.backends import CLIENT
from tests.browser import api, new_link, token
from tests.fleets import Observer
from tests.machine import Machine


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.fleet.spec("private-agent")
    return machine


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def redeem(machine, link):
    return CLIENT.post(f"{machine.url}/api/sign-in", headers=bearing(link.split("#code=")[1]))


def status_with(machine, secret):
    return CLIENT.get(f"{machine.url}/api/agents", headers=bearing(secret)).status_code


def everything(folder):
    """The open addresses, the guarded (method, path) pairs and the sockets of every feature."""
    with Observer(folder) as seen:
        features = site.gathered(seen.state).sections
    shells = [page.path for feature in features for page in feature.pages]
    guarded = [("GET", "/openapi.json"), ("POST", "/api/sign-in"), ("GET", "/no-such-route")]
    guarded += [("POST", path) for path in shells]
    sockets = []
    for route in (route for feature in features for route in feature.routes):
        path = re.sub(r"\{.*?}", "1", route.path)
        if isinstance(route, WebSocketRoute):
            sockets.append(path)
        else:
            guarded += [(method, path) for method in route.methods]
    return ["/healthz", "/metrics", "/static/live.js", *shells], guarded, sockets


def test_every_route_and_socket_refuses_strangers(machine, tmp_path):
    open_paths, guarded, sockets = everything(tmp_path / "listing")
    assert ("POST", "/api/queue/enqueue") in guarded
    assert "/api/changes" in sockets
    with machine.serving(), api(machine) as owner:
        port = owner.base_url.port
        origins = ["http://elsewhere.test", f"http://127.0.0.1:{port + 1}", "null"]
        hosts = [f"elsewhere.test:{port}", f"localhost.elsewhere.test:{port}"]
        for path in open_paths:
            answer = CLIENT.get(machine.url + path)
            assert answer.status_code == 200, path
            assert path == "/metrics" or "private-agent" not in answer.text
            assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
            assert "script-src 'self';" in answer.headers["Content-Security-Policy"]
        for method, path in guarded:
            for headers in ({}, bearing("wrong"), {"Cookie": f"token={token(machine)}"}):
                answer = CLIENT.request(method, machine.url + path, headers=headers)
                assert answer.status_code == 401, (method, path)
        for method, path in guarded + [("GET", path) for path in open_paths]:
            for host in hosts:
                assert owner.request(method, path, headers={"Host": host}).status_code == 400, path
            for origin in origins:
                answer = owner.request(method, path, headers={"Origin": origin})
                assert answer.status_code == 403, path
        for path in sockets:
            address = f"ws://127.0.0.1:{port}{path}"
            for greeting in ("", "wrong", token(machine).encode()):
                with connect(address, proxy=None) as socket:
                    socket.send(greeting)
                    with pytest.raises(ConnectionClosed, match="4401"):
                        socket.recv(30)
            for origin in origins:
                with pytest.raises(InvalidStatus, match="403"):
                    connect(address, origin=origin, proxy=None).close()
            for host in hosts:
                with (
                    create_connection(("127.0.0.1", port)) as raw,
                    pytest.raises(InvalidStatus, match="403"),
                ):
                    connect(f"ws://{host}{path}", sock=raw).close()
        described = owner.get("/openapi.json").json()["paths"]
    listed = {(verb.upper(), re.sub(r"\{.*?}", "1", p)) for p in described for verb in described[p]}
    assert listed <= set(guarded)
    assert "Traceback" not in machine.output


def test_a_link_works_once_and_its_session_outlives_a_restart_but_not_its_time(machine):
    with machine.serving():
        link = machine.run("serve", "--link").stdout.strip()
        assert status_with(machine, link.split("#code=")[1]) == 401
        first = redeem(machine, link)
        assert "set-cookie" not in first.headers
        assert redeem(machine, link).status_code == 401
    session = first.json()["session"]
    with machine.serving():
        assert status_with(machine, session) == 200
        [stored] = (machine.home / "sign-in" / "sessions").iterdir()
        assert session not in stored.name + stored.read_text()
        os.utime(stored, (time.time() - SESSION_SECONDS,) * 2)
        assert status_with(machine, session) == 401
        unused = new_link(machine)
        for path in (machine.home / "sign-in" / "links").iterdir():
            os.utime(path, (time.time() - LINK_SECONDS,) * 2)
        assert redeem(machine, unused).status_code == 401


def test_a_new_token_signs_everyone_out(machine):
    with machine.serving():
        session = redeem(machine, new_link(machine)).json()["session"]
    (machine.home / "token").unlink()
    with machine.serving():
        assert status_with(machine, session) == 401


def test_a_body_of_unstated_length_is_limited_and_static_files_stay_in_their_folder(machine):
    with machine.serving(), api(machine) as owner:
        endless = (b" " * 1024 for _ in range(300))
        assert owner.post("/api/queue/enqueue", content=endless).status_code == 413
        assert CLIENT.get(f"{machine.url}/static/%2e%2e/guard.py").status_code == 404
        assert CLIENT.get(f"{machine.url}/static/%2e%2e/api/agents").status_code == 404


@pytest.mark.parametrize("sidecar", [True, False])
def test_another_machine_gets_only_health_and_with_the_token_metrics(tmp_path, sidecar):
    """The app is called in this process and told who its peer is. No socket is opened."""

    async def statuses(app, headers):
        transport = httpx.ASGITransport(app, client=("192.0.2.7", 50000))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as peer:
            paths = ("/healthz", "/metrics", "/", "/static/live.js", "/api/agents")
            return [(await peer.get(path, headers=headers)).status_code for path in paths]

    with Observer(tmp_path, host="0.0.0.0") as seen:
        app = create_app(seen.state, sidecar)
        right = bearing((tmp_path / "token").read_text().strip())
        for wrong in ({}, bearing("wrong"), {"X-Forwarded-For": "127.0.0.1"}):
            assert asyncio.run(statuses(app, wrong)) == [200, 401, 403, 403, 403]
        assert asyncio.run(statuses(app, right | {"Host": "laptop"})) == [200, 200, 403, 403, 403]


def test_loopback_is_served_whatever_the_host():
    assert addresses("localhost") == ["127.0.0.1"]
    assert addresses("192.0.2.7") == ["127.0.0.1", "192.0.2.7"]
    assert addresses("0.0.0.0") == ["0.0.0.0"]


def test_grafanas_links_lead_to_the_origin_that_a_browser_is_signed_in_to(tmp_path):
    settings = Settings(home=tmp_path, port=7123)
    origin = SignIn(settings).new_link().partition("/#")[0]
    linked = re.findall(r"http://[\w.]+:7123", "".join(tree.configuration(settings).values()))
    assert set(linked) == {origin}
