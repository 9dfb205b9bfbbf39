"""What the real client leaves in the spool with no exporter running, against a loopback mock."""

import os
import subprocess
from pathlib import Path

import pytest

from fleetglass.core.records.clock import MINUTE, wall_clock
from fleetglass.features.coding.records.activity import ToolCall
from tests.fleets import Observer
from tests.hook_events import fill, states
from tests.mock_anthropic import messages_api, text, tool
from tests.programs import fleetglass, need


@pytest.fixture
def claude(tmp_path, scratch_home):
    """Runs the client, with the hook installed, on a prompt and the replies to it."""
    program, state = need("claude"), tmp_path / "state"
    (scratch_home / ".claude").mkdir()
    allowed = '{"permissions": {"allow": ["Bash", "Read", "Write", "Agent"]}}'
    (scratch_home / ".claude/settings.json").write_text(allowed)
    path = f"{Path(program).parent}{os.pathsep}{os.defpath}"
    env = {"PATH": path, "HOME": str(scratch_home), "FLEETGLASS_HOME": str(state)}
    assert fleetglass("hooks", "install", env=env).returncode == 0

    def run(prompt, *blocks):
        with messages_api({prompt: [[block] for block in blocks]}) as api:
            options = {"env": env | api.environment, "cwd": tmp_path, "stdin": subprocess.DEVNULL}
            return subprocess.run(
                [program, "-p", prompt], capture_output=True, timeout=90, **options
            )

    return run


def test_the_spool_follows_content_and_never_holds_a_result(claude, tmp_path):
    state, levels = (
        tmp_path / "state",
        {"full": ["PROMPT", "DETAIL"], "logs": ["DETAIL"], "metadata": []},
    )
    (tmp_path / "notes").write_text("RESULT\n" * 1500)
    for level, words in levels.items():
        (state / "config.yaml").write_text(f"content: {level}\n")
        done = claude(
            "PROMPT",
            tool("Read", file_path=str(tmp_path / "notes")),
            tool("Write", file_path=str(tmp_path / level), content='"WRITTEN"\n' * 9000),
            tool("Bash", command="cat notes; false # DETAIL"),
            text("REPLY"),
        )
        assert done.stdout == b"REPLY\n"
        kept = "".join(path.read_text() for path in (state / "spool/hooks").iterdir())
        assert [w for w in ("PROMPT", "DETAIL", "RESULT", "WRITTEN", "REPLY") if w in kept] == words
        # No transcripts, so that all of this is from the hook.
        with Observer(state, claude_config_dir=tmp_path / "none") as seen:
            calls = seen.read(wall_clock()).records(ToolCall)[-3:]
            assert not seen.flaws("hooks")
        endings = [(call.tool, call.ending, call.took is not None) for call in calls]
        assert endings == [("Read", "ok", True), ("Write", "ok", True), ("Bash", "error", True)]


def test_with_a_full_spool_only_the_client_that_is_killed_has_crashed(claude, tmp_path):
    delegate = tool("Agent", description="Look", prompt="Look", run_in_background=False)
    # The spool fills during a call: its events move into a full one, which takes its place.
    (full := tmp_path / "full/spool/hooks").mkdir(parents=True)
    fill(tmp_path / "full")
    swap = f"cd state/spool && mv hooks/* {full} && rmdir hooks && mv {full} hooks; cd ../.."
    overflow = tool("Bash", command=swap)
    assert claude("Go", overflow, delegate, text("Done")).returncode == 0
    assert claude("Go", delegate, text("Done")).returncode == 0
    # The client is the parent of its tool's shell.
    assert claude("Go", tool("Bash", command="kill -9 $PPID")).returncode == -9
    with Observer(tmp_path / "state") as seen:
        ended = seen.read(wall_clock() + 10 * MINUTE).samples("agents_ended_total")
        assert "dropped" in seen.flaws("hooks")["hooks"]
        assert list(states(seen).values()).count("lost") == 1
        endings = sorted((call.tool, call.ending) for call in seen.records(ToolCall))
    assert endings == [("Agent", "ok"), ("Agent", "ok"), ("Bash", "lost"), ("Bash", "ok")]
    assert {labels[2]: count for labels, count in ended.items()} == {"ended": 2, "crashed": 1}
