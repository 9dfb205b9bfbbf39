"""Secrets and content on their way from transcripts to the ledger and to backends."""

import sqlite3
from contextlib import closing

import cramjam
import pytest

from fleetglass.core.records.clock import wall_clock
from fleetglass.features.coding.records.activity import ToolCall
from tests import receivers
from tests.fleets import Observer
from tests.machine import Machine
from tests.transcripts import Transcript

SECRET = "sk-ant-api03-Zq7Xw9Lm2Np4Rs6Tv8Yb"
VISIBLE = {
    "metadata": set(),
    "logs": {"deploy-command", "log-line"},
    "full": {"deploy-command", "log-line", "my-prompt", "my-reply"},
}


def stored(home):
    """Every byte of the state folder, and what the ledger has compressed."""
    raw = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    with closing(sqlite3.connect(home / "ledger.db")) as db:
        pages = db.execute("SELECT body FROM outbox").fetchall()
    return raw + b"".join(bytes(cramjam.zstd.decompress(body)) for (body,) in pages)


@pytest.mark.parametrize("level", VISIBLE)
def test_a_secret_in_a_prompt_a_command_a_result_and_a_run_log_goes_nowhere(tmp_path, level):
    with receivers.http() as backend:
        names = ("CONTENT", "OTLP_CONTENT", "REMOTE_WRITE_CONTENT")
        levels = {f"FLEETGLASS_{name}": level for name in names}
        machine = Machine(tmp_path, backend.environment, levels, CLAUDE_CONFIG_DIR=tmp_path)
        machine.failed_with(f"log-line {SECRET}")
        lead = Transcript(tmp_path, at=wall_clock() - 60_000)
        lead.prompt(f"my-prompt {SECRET}").line("ai-title", aiTitle=SECRET)
        lead.use("a", command=f"deploy-command {SECRET}")
        # The turn and the tool call are open, and so are part of the read position.
        machine.run("export", "--history")
        kept = stored(machine.home)
        lead.result("a", f"tool-output {SECRET}")
        lead.reply(output=1, blocks=[{"type": "text", "text": f"my-reply {SECRET}"}]).exit(1)
        machine.run("export", "--history")
        sent = b"".join(request.body for request in backend.requests)
    for place in (sent + machine.run("metrics").stdout.encode(), kept + stored(machine.home)):
        words = {SECRET[-16:], "tool-output", *VISIBLE["full"]}
        assert {word for word in words if word.encode() in place} == VISIBLE[level]


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize("command", [f"echo {SECRET}", "cat <<END\n" + "aB3d" * 16 + "\nEND"])
def test_a_command_is_redacted_alone_or_among_many(tmp_path, others, command):
    lead = Transcript(tmp_path).use("secret", command=command)
    for n in range(others):
        lead.use(str(n), command=f"İİİ {n}")
    with Observer(tmp_path / "state", claude_config_dir=tmp_path) as seen:
        masked = [call.call_id for call in seen.read().records(ToolCall) if "[red" in call.detail]
    assert masked == ["secret"]


def test_a_failed_runs_diagnosis_keeps_no_echoed_prompt(tmp_path):
    machine = Machine(tmp_path)
    echo = "OpenAI Codex v1", "--------", "user", "Explain the error in the memo", "ERROR: refused"
    machine.failed_with(*echo)
    with Observer(machine.home, agents_dir=machine.fleet.folder) as seen:
        [run] = seen.read(wall_clock()).runs
    assert "ERROR: refused" in run.log_tail
    assert "memo" not in repr(run)
