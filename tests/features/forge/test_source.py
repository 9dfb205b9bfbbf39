import json
import os
import socket
import sys
from collections import Counter

import psutil
import pytest

from fleetglass.core.errors import Unavailable
from fleetglass.core.files import json_lines
from fleetglass.core.privacy.content import Level
from fleetglass.core.signals import translate
from fleetglass.features.coding.records.activity import Turn
from fleetglass.features.coding.records.live import Presence
from fleetglass.features.forge.actions import daemon
from fleetglass.features.forge.records import ForgeAgent, ForgeLine
from tests.features.forge.workspaces import SAMPLE
from tests.fleets import Observer, at
from tests.programs import fleetglass

NOW = at("2026-08-24T10:05:00Z")
LOG = "stock/.forge/serve.log"
LINES = (SAMPLE / LOG).read_text().splitlines(keepends=True)
AGENT, MODEL = "stock-counter", "claude-sonnet-4-20250514"
# $3 and $15 for a million.
COST = (7780 * 3 + 242 * 15) / 1e6


@pytest.fixture
def seen(workspace):
    with Observer(workspace.settings.home, forge_workspaces=(workspace.root,)) as observer:
        observer.now = NOW
        yield observer


def states(seen):
    agents = seen.read().ledger.facts("forge").of_kind(ForgeAgent)
    return {agent.id: (agent.state, agent.error) for agent in agents}


def assert_totals(seen):
    assert seen.samples("model_requests_total") == {(AGENT, MODEL): 6}
    tokens = {labels[-1]: n for labels, n in seen.samples("tokens_total").items() if n}
    assert tokens == {"input": 7780, "output": 242}
    assert seen.samples("cost_usd_total") == {(AGENT, MODEL): pytest.approx(COST)}
    assert seen.samples("tool_calls_total") == {
        (AGENT, "math_calculate", "ok"): 2,
        (AGENT, "http_request", "error"): 1,
    }
    events = Counter(labels[1] for _, labels, _ in seen.amounts("forge_events_amount"))
    assert events == {"llm_call_failed": 1, "egress_blocked": 1}
    assert [turn.ending for turn in seen.records(Turn)] == ["ok", "ok", "error", "ok"]


def test_the_sample_gives_its_totals_states_and_current_error(seen):
    error = "skill requirement not met: required env var NOTES_API_TOKEN is not set"
    seen.read()
    assert states(seen) == {
        "idle": ("stopped", ""),
        "notes-digest": ("stopped", error),
        AGENT: ("stopped", ""),
    }
    assert seen.flaws("forge") == {"forge.yaml": "it has no version, so Forge skips it"}
    assert_totals(seen)


def test_the_cost_command_reports_the_sample(workspace, monkeypatch):
    monkeypatch.setenv("FLEETGLASS_FORGE_WORKSPACES", str(workspace.root))
    report = fleetglass("cost", "--json", "--since", "2026-08-01").stdout
    totals = json.loads(report)["totals"]
    names = "requests", "input_tokens", "output_tokens", "cost_usd"
    assert [totals[name] for name in names] == [6, 7780, 242, COST]


def test_a_guardrail_a_blocked_tool_and_a_cancelled_turn(workspace, seen):
    (workspace.root / LOG).unlink()
    for seq, (event, fields) in enumerate(
        [
            ("session_start", None),
            ("guardrail_check", {"guardrail": "no_pii", "decision": "masked"}),
            ("tool_exec", {"tool": "shell", "phase": "start"}),
            ("tool_exec", {"tool": "count", "phase": "start"}),
            ("tool_exec", {"tool": "count", "phase": "end"}),
            ("invocation_cancelled", {"reason": "user"}),
        ]
    ):
        line = {"ts": "2026-08-24T10:00:00Z", "event": event, "seq": seq, "correlation_id": "c"}
        workspace.append(LOG, json.dumps(line | {"fields": fields}) + "\n")
    tools = seen.read().samples("tool_calls_total")
    assert tools == {(AGENT, "shell", "error"): 1, (AGENT, "count", "ok"): 1}
    assert [turn.ending for turn in seen.records(Turn)] == ["interrupted"]
    bodies = [entry.body for entry in translate.entries(seen.changes(), Level.METADATA)]
    assert "stock-counter: Guardrail: no_pii: masked" in bodies


def test_without_a_workspace_nothing_of_the_reader_is_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = fleetglass("cost")
    assert (done.returncode, "fleetglass.core.pipeline.source" in done.stderr) == (0, True)
    assert "fleetglass.features.forge.sources." not in done.stderr


def test_totals_hold_however_the_log_is_cut_and_across_restarts(workspace, seen):
    (workspace.root / LOG).unlink()
    text = "".join(LINES)
    for start in range(0, len(text), 700):
        workspace.append(LOG, text[start : start + 700])
        seen.restart().read()
    assert_totals(seen)
    spans = translate.spans(seen.changes(), Level.LOGS)
    assert len(spans) == len({span.span_id for span in spans}) == 2 * 4 + 7 + 3


def test_a_turn_that_spans_chunks_of_an_old_log_is_not_given_up(seen, monkeypatch):
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 1000)
    assert_totals(seen.read(at("2026-09-20T00:00:00Z")))


def test_a_log_that_is_rewritten_counts_nothing_twice(workspace, seen):
    seen.read()
    (workspace.root / LOG).write_text("moved\r\n" + "".join(LINES).replace("\n", "\r\n"))
    assert_totals(seen.read())


def test_overlapping_turns_keep_their_own_tools(workspace, seen):
    first, last = ([line for line in LINES if id in line] for id in ("bf8838bd", "fadb6fe7"))
    rest = [line for line in LINES if "49eb4e11" in line or "fcb1f839" in line]
    woven = [line for pair in zip([*first, ""], last, strict=True) for line in pair]
    (workspace.root / LOG).write_text("".join(woven + rest))
    assert_totals(seen.read())


def test_no_span_is_made_where_forge_exported_its_own(workspace, seen):
    traced = '"trace_id":"' + "ab" * 16 + '","correlation_id":"bf88'
    (workspace.root / LOG).write_text("".join(LINES).replace('"correlation_id":"bf88', traced))
    assert_totals(seen.read())
    assert len(translate.spans(seen.changes(), Level.LOGS)) == 2 * 3 + 5 + 2
    entries = translate.entries(seen.changes(), Level.LOGS)
    assert sum(entry.trace_id == b"\xab" * 16 for entry in entries) == 4


@pytest.mark.parametrize(("level", "kept"), [(Level.LOGS, False), (Level.FULL, True)])
def test_operational_lines_need_the_full_level(seen, level, kept):
    seen.restart(content=level).read()
    assert any("7*12" in line.text for line in seen.records(ForgeLine)) is kept
    assert not [e for e in translate.entries(seen.changes(), Level.LOGS) if "7*12" in e.body]


def test_a_bad_audit_line_is_named_and_the_rest_is_read(workspace, seen):
    workspace.append(LOG, '{"ts":"2026-08-24T10:01:00Z","event":"llm_call","input_tokens":-1}\n')
    workspace.append(LOG, '{"ts":"2026-08-24T10:01:00Z","event":"new","fields":{"tool":[1]}}\n')
    assert_totals(seen.read())
    assert "input_tokens" in seen.flaws("forge")["serve.log"]


def test_a_daemon_is_starting_then_running_and_alerts_when_it_dies(workspace, seen):
    serve = workspace.root / "stock/.forge/serve.json"

    def claim(pid, port):
        serve.write_text(json.dumps({"pid": pid, "port": port, "host": "127.0.0.1"}))
        seen.now = serve.stat().st_mtime_ns // 1_000_000

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        claim(os.getpid(), server.getsockname()[1])
        assert states(seen)[AGENT] == ("starting", "")
        server.listen()
        assert states(seen)[AGENT] == ("running", "")
        assert [a.project for a in seen.ledger.facts("forge").of_kind(Presence)] == [AGENT]
        assert seen.samples("live_agents")[AGENT, "idle"] == 1
        workspace.append(LOG, "panic: nil map\n")
        claim(2**31 - 1, server.getsockname()[1])
    assert states(seen)[AGENT] == ("errored", "panic: nil map")
    assert seen.samples("alert")["forge_errored", "critical", "forge_agent", AGENT, ""] == 1


def test_a_failed_start_is_forgotten_once_someone_else_has_run_the_agent(workspace, seen):
    workspace.append("idle/forge.yaml", "channels: [pigeon]\n")
    with pytest.raises(Unavailable):
        daemon.start(workspace.settings, workspace.site())
    assert states(seen)["idle"] == ("errored", "unknown channel adapter: pigeon")
    workspace.append("idle/.forge/serve.log", "Shutting down...\n")
    workspace.site().serve_file.unlink()
    assert states(seen)["idle"] == ("stopped", "")


def test_new_agents_are_noticed_but_not_in_hidden_or_linked_folders(workspace, seen):
    seen.read()
    for folder, id in (("new", "fresh"), (".hidden", "hidden"), ("../away", "linked")):
        workspace.append(f"{folder}/forge.yaml", f"agent_id: {id}\nversion: 1\nframework: forge")
    (workspace.root / "link").symlink_to(workspace.root.parent / "away")
    assert set(states(seen)) == {"idle", "notes-digest", AGENT, "fresh"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the bytes that are read")
def test_after_a_long_log_only_new_bytes_are_read(workspace, seen):
    chatter = json.dumps({"level": "info", "output": "x" * 1000}) + "\n"
    (workspace.root / LOG).write_text("".join(LINES[:20]) + chatter * 20_000)
    seen.read().restart()
    before = psutil.Process().io_counters().read_chars
    workspace.append(LOG, "".join(LINES[20:]))
    assert_totals(seen.read())
    assert psutil.Process().io_counters().read_chars - before < len(chatter) * 1000
