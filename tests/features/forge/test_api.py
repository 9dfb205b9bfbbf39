import json
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fleetglass.features.forge.actions import daemon
from tests import receivers
from tests.browser import api
from tests.machine import Machine
from tests.programs import eventually
from tests.sidecar.test_api import JSON, audits


@contextmanager
def chat(client, message):
    address = client.base_url.copy_with(scheme="ws", path="/api/forge/chat")
    with connect(str(address), proxy=None) as socket:
        socket.send(client.headers["Authorization"].removeprefix("Bearer "))
        socket.send(message)
        yield socket


def test_what_is_malformed_is_refused_before_anything_is_run_or_written(tmp_path, workspace):
    machine = Machine(tmp_path, FLEETGLASS_FORGE_WORKSPACES=workspace.root)
    with machine.serving(), api(machine) as client:
        for path, body in [
            ("restart", {"id": "idle", "passphrase": "\ud800"}),
            ("config/validate", {"text": "\ud800"}),
            ("variables", {"id": "idle", "env.TOKEN": None}),
            ("variables", {"id": "idle", "TOKEN": "dummy"}),
        ]:
            answer = client.post(f"/api/forge/{path}", content=json.dumps(body), headers=JSON)
            assert answer.status_code == 422, body
        for message in ("{}", b"bytes"):
            with chat(client, message) as socket, pytest.raises(ConnectionClosed, match="4400"):
                socket.recv(10)
    assert workspace.calls == []
    assert not (workspace.root / "idle/.env").exists()


def test_a_chat_that_is_aborted_is_audited(tmp_path, workspace):
    daemon.start(workspace.settings, workspace.site())
    with receivers.http() as backend:
        told = {"FLEETGLASS_FORGE_WORKSPACES": workspace.root, **backend.environment}
        with (machine := Machine(tmp_path, **told)).serving(), api(machine) as client:
            said = {"id": "idle", "session": "one", "text": "linger"}
            with chat(client, json.dumps(said)) as socket:
                while json.loads(socket.recv(10))["kind"] != "tool_start":
                    pass
            eventually(lambda: audits(backend) == [("forge.chat", "done")])
