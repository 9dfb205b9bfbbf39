from pathlib import Path

import pytest

from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.live import Phase, Presence
from fleetglass.features.coding.rules.live import state_of
from tests.fleets import NOW, Observer
from tests.hook_events import floor


def agent(id="s", phase=Phase.WORKING, seen=0, **fields):
    return Presence(
        id, "s", "codex", "shop", "lead" if id == "s" else "Plan", phase, seen, **fields
    )


@pytest.mark.parametrize(
    ("presence", "seconds", "state", "since"),
    [
        (agent(), 9, "active", 0),
        (agent(), 10, "idle", 10),
        (agent(), 20, "offline", 20),
        (agent(tool="Bash"), 19, "active", 0),
        (agent(pid=7), 999, "idle", 10),
        (agent(pid=7, phase=Phase.FINISHED), 999, "finished", 0),
        (agent(phase=Phase.WAITING), 20, "offline", 20),
        (agent("child", pid=7), 20, "lost", 20),
        (agent("child", pid=7, tool="Bash"), 999, "active", 0),
        (agent("child", pid=7, phase=Phase.WAITING), 999, "needs_you", 0),
        (agent("child", pid=7, phase=Phase.FINISHED), 20, "offline", 20),
    ],
)
def test_silence_changes_a_state_at_the_set_times(presence, seconds, state, since):
    settings = Settings(home=Path(), idle_seconds=10, offline_seconds=20)
    assert state_of(presence, seconds * 1000, settings) == (state, since * 1000)


def test_a_hook_wins_and_a_transcript_fills_its_blanks(tmp_path):
    with Observer(tmp_path) as seen:
        heard = agent("child", Phase.WAITING, NOW - 5, tool="Bash")
        read = agent("child", Phase.WORKING, NOW, parent="other", task="Plan it", trace_id=b"t")
        seen.ledger.facts("hooks").put({"a": heard})
        seen.ledger.facts("codex").put({"a": read, "b": agent(seen=NOW)})
        first, second = floor(seen).values()
    assert (first.state, first.presence.tool, second.state) == ("needs_you", "Bash", "active")
    merged = first.presence
    assert (merged.parent, merged.task, merged.trace_id) == ("other", "Plan it", b"t")


def test_a_session_that_goes_on_without_hooks_follows_its_transcript(tmp_path):
    with Observer(tmp_path) as seen:
        ended = NOW - 600_000
        seen.ledger.facts("hooks").put({"a": agent("s", Phase.GONE, ended, since=ended)})
        seen.ledger.facts("codex").put({"a": agent(seen=NOW)})
        assert floor(seen)["s"].state == "active"
