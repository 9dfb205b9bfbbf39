"""What the spool says of a run's sessions, and prompts that older recorders left."""

import os

import pytest
from msgspec.json import encode

from fleetglass.core.privacy.content import Level
from fleetglass.core.records.clock import MINUTE, SECOND
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.records.usage import DOLLAR
from fleetglass.features.jobs.records.spooled import Joined, Left, RunEnd, RunStart, Spent
from tests.fleets import NOW, framed

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
BEGAN = NOW - 10 * MINUTE
CODEX = "OpenAI Codex v0.177.4\n--------\nuser\nzebra\nERROR: HTTP 429\n"


def spool(seen, *lines, command="", log="", code=0, ended=True):
    stem = seen.settings.spool / "runs" / TRACE
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".start").write_bytes(encode(RunStart("j", BEGAN, command, SPAN)))
    stem.with_suffix(".log").write_text(log)
    text = b"".join(line if isinstance(line, bytes) else encode(line) + b"\n" for line in lines)
    stem.with_suffix(".clients").write_bytes(text)
    if ended:
        stem.with_suffix(".end").write_bytes(encode(RunEnd(MINUTE, code)))
    return stem.with_suffix(".clients")


def spent(second, model, dollars, client="claude-code"):
    usage = (0, dollars, 0, 0, 0, 0)
    return Spent("s", BEGAN + second * SECOND, client, "/srv/shop", model, usage, dollars * DOLLAR)


def booked(seen):
    calls = sorted(seen.read().records(ModelCall), key=lambda call: (call.at, call.model))
    return [(call.model, call.cost / DOLLAR) for call in calls]


def in_the_trace(seen):
    calls = sorted(seen.read().records(ModelCall), key=lambda call: call.at)
    return [call.trace_id.hex() == TRACE for call in calls]


def test_running_totals_are_kept_apart_by_model(seen):
    spool(
        seen,
        spent(1, "a", 2),
        spent(2, "a", 3),
        spent(2, "b", 7),
        spent(3, "a", 8),
        spent(3, "b", 9),
    )
    assert booked(seen) == [("a", 2), ("a", 1), ("b", 7), ("a", 5), ("b", 2)]


def test_geminis_accounts_are_each_of_one_run(seen):
    spool(seen, spent(1, "a", 2, "gemini-cli"), spent(2, "a", 3, "gemini-cli"))
    assert booked(seen) == [("a", 2), ("a", 3)]


def test_a_session_that_outlasts_its_run_leaves_the_trace_then(seen):
    spool(seen, Joined("s", BEGAN), spent(59, "a", 1), spent(61, "a", 2))
    assert in_the_trace(seen) == [True, False]


def test_a_killed_recorders_sessions_end_with_its_last_sign_of_life(seen):
    path = spool(seen, Joined("s", BEGAN), spent(31, "a", 1), spent(40, "a", 2), ended=False)
    os.utime(path, (BEGAN / SECOND + 30,) * 2)
    assert in_the_trace(seen) == [True, False]


def test_a_damaged_line_costs_no_other(seen):
    damaged = b"\0\0\n", b"[]\n", Joined("s", BEGAN, "no id"), Left("s", -1), spent(1, "a", 10**9)
    spool(seen, Joined("s", BEGAN), *damaged, spent(2, "a", 3), b'{"type":"le')
    assert (booked(seen), in_the_trace(seen), len(seen.runs)) == ([("a", 3)], [True], 1)


@pytest.mark.parametrize(("level", "kept"), [(Level.LOGS, False), (Level.FULL, True)])
def test_a_prompt_in_the_spool_is_stored_only_at_the_full_level(seen, level, kept):
    spool(seen, command="codex exec zebra", log=CODEX, code=1)
    [run] = seen.restart(content=level).read().runs
    assert run.causes == ("rate_limit",)
    assert ["zebra" in text for text in (run.command, run.log_tail, seen.texts)] == [kept] * 3


@pytest.mark.parametrize(("level", "lines"), [(Level.LOGS, 0), (Level.FULL, 3)])
def test_a_prompt_in_a_run_log_is_stored_only_at_the_full_level(seen, fleet, level, lines):
    log = framed("j", "2026-03-10 08:00:00", CODEX).replace("./task.sh", "codex exec zebra\nzebra")
    seen.restart(content=level)
    for line in log.splitlines(keepends=True):
        fleet.log("j.log", line)
        seen.read()
    assert sum("zebra" in text for text in seen.texts) == lines
    assert "ERROR: HTTP 429" in seen.texts
    assert len({line.trace_id for line in seen.lines if line.job == "j"}) == 1
