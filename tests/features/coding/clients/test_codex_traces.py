"""Codex's traces in the forms that only old versions or accidents produce."""

import json

import pytest

from fleetglass.features.coding.records.activity import ModelCall, ToolCall, Turn
from fleetglass.features.coding.records.live import AgentState
from tests.fleets import NOW
from tests.rollouts import Rollout, spawned_by
from tests.transcripts import START, ancestry, by, spans


@pytest.mark.parametrize(
    ("output", "ending"),
    [
        ("Exit code: 1\nWall time: 1 seconds\nOutput:\n", "error"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1", "ok"),
        ("Command: false\nChunk ID: 1\nProcess exited with code -1\nOutput:\n", "error"),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1", "ok"),
        ("A file that says\nProcess exited with code 1", "ok"),
        (json.dumps({"output": "", "metadata": {"exit_code": 2, "duration_seconds": 0}}), "error"),
        (json.dumps({"output": "", "metadata": {"exit_code": 0, "duration_seconds": 0}}), "ok"),
        ("apply_patch verification failed: no such file", "error"),
        ([{"type": "input_text", "text": "Script failed\n"}], "error"),
        (None, "ok"),
    ],
)
def test_an_old_rollout_tells_of_failure_in_the_result(seen, tmp_path, output, ending):
    Rollout(tmp_path).turn(0).call(1000).request(1000, 1).output(2000, output)
    assert [call.ending for call in seen.read().records(ToolCall)] == [ending]


@pytest.mark.parametrize(
    ("cause", "error"),
    [
        ("other", "_OTHER"),
        (None, "_OTHER"),
        ("usage_limit_exceeded", "usage_limit_exceeded"),
        ({"response_too_many_failed_attempts": {"http_status_code": 429}}, "429"),
        ({"http_connection_failed": {"http_status_code": None}}, "http_connection_failed"),
    ],
)
@pytest.mark.parametrize("where", [{"event"}, {"end"}, {"event", "end"}])
def test_an_api_error_fails_its_turn_and_one_request(seen, tmp_path, cause, error, where):
    rollout, said = Rollout(tmp_path).turn(0), {"message": "No", "codex_error_info": cause}
    if "event" in where:
        rollout.event(1000, "error", **said)
    rollout.done(1001, error=said if "end" in where else None)
    assert sorted(span.error for span in spans(seen.read())) == sorted([error, "error", "error"])
    assert by(seen, "model") == {}


def test_a_turn_waits_for_a_long_script(seen, tmp_path):
    rollout, call = Rollout(tmp_path).turn(0), {"call_id": "1", "name": "exec", "input": "wait()"}
    rollout.line(1000, "response_item", type="custom_tool_call", **call).request(1000, 1)
    seen.read(START + 2000).read(START + 600_000)
    [presence] = [fact for fact in seen.ledger.facts("codex").values() if fact]
    assert (presence.phase, presence.tool) == (AgentState.ACTIVE, "exec")
    rollout.line(600_000, "response_item", type="custom_tool_call_output", call_id="1")
    rollout.request(602_000, 2).done(602_000)
    [turn] = [span for span in spans(seen.read(NOW)) if span.name == "invoke_agent codex"]
    assert (turn.end, turn.error) == (START + 602_000, "")


def test_a_script_that_is_interrupted_is_a_lost_call(seen, tmp_path):
    rollout, call = Rollout(tmp_path).turn(0), {"call_id": "1", "name": "exec", "input": "wait()"}
    rollout.line(1000, "response_item", type="custom_tool_call", **call).request(1000, 1)
    rollout.event(2000, "turn_aborted")
    assert [(call.tool, call.ending) for call in seen.read().records(ToolCall)] == [
        ("exec", "lost")
    ]


def spawn(rollout, after, child):
    return rollout.call(after, "spawn_agent").output(after + 9, json.dumps({"agent_id": child}))


def test_old_subagents_nest_under_the_calls_that_gave_them_work(seen, tmp_path):
    """The deepest file is the oldest, and so is read first."""
    lead = spawn(Rollout(tmp_path).turn(0), 1000, "a").request(1010, 1).done(1020)
    lead.turn(9000).call(9500, "send_input", target="a").output(9501).request(9600, 2).done(20_000)
    a = Rollout(tmp_path, "a", 1005, source=spawned_by("parent", agent_role="worker"))
    spawn(a.turn(1006), 3000, "b").request(3010, 3).done(3020)
    a.turn(9502).request(11_000, 4).done(11_000)
    Rollout(tmp_path, "b", 3005, source=spawned_by("a")).turn(3006).request(5000, 5).done(5000)
    agents = [path[2:] for path in ancestry(seen.read()) if "invoke_agent" in path[-1]]
    spawning, worker = "execute_tool spawn_agent", "invoke_agent worker"
    assert [path for path in agents if path] == [
        ("execute_tool send_input", worker),
        (spawning, worker),
        (spawning, worker, spawning, "invoke_agent subagent"),
    ]
    assert by(seen, "session", "input_tokens") == {"parent": 15}
    assert {call.actor for call in seen.records(ModelCall)} == {"", "a", "b"}


def test_a_subagent_that_is_read_before_its_call_returns_goes_under_it(seen, tmp_path):
    lead = Rollout(tmp_path).turn(0).call(1000, "spawn_agent").request(1000, 1)
    child = Rollout(tmp_path, "a", 1005, source=spawned_by("parent")).turn(1006)
    seen.read(START + 1006)
    lead.output(1010, json.dumps({"agent_id": "a"})).done(5000)
    child.request(3000, 2).done(3000)
    [call], turns = seen.read(NOW).records(ToolCall), seen.records(Turn)
    assert [turn.parent for turn in turns if turn.actor] == [call.key]


def test_a_nested_subagent_alone_finds_its_root_in_the_copied_headers(seen, tmp_path):
    parent = Rollout(tmp_path, "a", source=spawned_by("root")).turn(1).request(2000, 9)
    child = Rollout(tmp_path, "b", 5000, forked_from_id="a", source=spawned_by("a"))
    child.copy(parent, 5000).turn(5001).request(8000, 2)
    parent.path.unlink()
    assert by(seen.read(), "session", "input_tokens") == {"root": 2}


def test_a_subagent_whose_parent_is_gone_has_its_repository(seen, tmp_path):
    git = {"repository_url": "https://github.com/acme/store.git"}
    Rollout(tmp_path, "a", source=spawned_by("gone"), git=git).turn(1).request(2000, 9)
    assert by(seen.read(), "project", "input_tokens") == {"store": 9}
