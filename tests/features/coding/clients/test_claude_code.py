"""Counting requests and building traces from Claude Code's transcripts."""

import pytest

from fleetglass.core.privacy.content import Level
from fleetglass.features.coding.records.activity import Turn
from fleetglass.features.coding.records.live import Presence
from tests.fleets import NOW
from tests.transcripts import SONNET, Transcript, ancestry, by, iso, message, spans, totals

TURN = "invoke_workflow turn", "invoke_agent claude-code"
SPAWN = "execute_tool Agent", "invoke_agent Explore"
CHAT = f"chat {SONNET}"


def test_a_message_written_with_9_9_then_159_tokens_counts_159(seen, lead):
    for output in (9, 9, 159):
        lead.reply("msg", output=output)
        seen.restart().read()
    assert (totals(seen)["requests"], totals(seen)["output_tokens"]) == (1, 159)
    assert sum(value for *_, value in seen.amounts("cost_usd_amount")) == pytest.approx(159 * 15e-6)
    assert ancestry(seen).count((*TURN, CHAT)) == 1


def test_a_copy_under_a_new_session_adds_only_its_new_message(seen, lead):
    lead.prompt().reply(dollars=3).copy("copy").prompt().reply(dollars=0.15)
    assert by(seen.read(), "session") == {"lead": 3, "copy": 0.15}


def test_a_million_one_hour_cache_writes_on_a_3_dollar_model_cost_6(seen, lead):
    hour = {"ephemeral_1h_input_tokens": 10**6}
    lead.reply(cache_creation_input_tokens=10**6, cache_creation=hour)
    assert (totals(seen.read())["cost_usd"], totals(seen)["cache_saved_usd"]) == (6, -3)


def test_a_tool_result_with_is_error_is_an_error_span_and_one_failure(seen, lead):
    lead.prompt().use("a").result("a", error=True).use("b").result("b").reply(output=1)
    failed = [(s.name, dict(s.shared)["error.type"]) for s in spans(seen.read()) if s.error]
    assert failed == [("execute_tool Bash", "tool_error")]
    calls = seen.samples("tool_calls_total")
    assert calls == {("shop", "Bash", "error"): 1, ("shop", "Bash", "ok"): 1}


def test_a_tool_without_a_result_is_lost_only_after_hours(seen, lead):
    lead.prompt().use("a")
    assert seen.read(lead.at + 3_600_000).samples("tool_calls_total") == {}
    assert seen.read(NOW).samples("tool_calls_total") == {("shop", "Bash", "lost"): 1}
    assert len(spans(seen)) == 4


def test_tools_count_where_a_gateway_reports_no_usage(seen, lead):
    lead.prompt().use("a", output=0).result("a").reply()
    assert seen.read().samples("tool_calls_total") == {("shop", "Bash", "ok"): 1}
    assert totals(seen)["requests"] == 0


def test_news_of_background_work_does_not_lose_a_running_tool(seen, lead):
    lead.prompt().use("a").prompt("<task-notification>done").result("a").reply(output=1)
    assert seen.read().samples("tool_calls_total") == {("shop", "Bash", "ok"): 1}


def test_subagents_nest_at_any_depth(seen, lead):
    agent, parent = lead.prompt(), ""
    for depth, name in enumerate("zyx", 1):
        child = agent.use(f"spawn-{name}", "Agent").result(f"spawn-{name}").subagent(name)
        agent.reply(output=1000)
        agent = child.spawned_by(f"spawn-{name}", spawnDepth=depth, parentAgentId=parent).prompt()
        parent = name
    agent.reply(output=1000)
    assert (*TURN, *SPAWN * 3, CHAT) in ancestry(seen.read())
    assert by(seen, "session", "requests") == {"lead": 7}


def test_a_nested_subagent_joins_its_parents_trace_when_its_description_comes_late(seen, lead):
    outer = lead.prompt().use("a", "Agent").subagent("outer").spawned_by("a").prompt()
    outer.at = lead.result("a").reply(output=1).prompt().reply(output=1).at
    inner = outer.use("b", "Agent").subagent("inner").prompt()
    seen.read(inner.at)
    inner.spawned_by("b", spawnDepth=2, parentAgentId="outer").reply(output=1)
    assert (*TURN, *SPAWN * 2, CHAT) in ancestry(seen.read(NOW))


def test_a_subagent_of_a_slash_command_is_in_that_commands_trace(seen, lead):
    lead.prompt().reply(output=1).prompt("<command-name>/review").use("a", "Agent")
    lead.subagent("x").spawned_by("a").prompt().reply(output=1)
    assert (*TURN, *SPAWN, CHAT) in ancestry(seen.read())


def test_files_of_one_name_in_two_folders_are_both_read(seen, lead):
    for folder in "ab":
        Transcript(lead.folder, name=f"lead/{folder}/agent", agentId=folder).reply(dollars=3)
    assert totals(seen.read())["cost_usd"] == 6


def test_a_prompt_that_is_read_before_its_answer_is_kept(seen, lead):
    seen.restart(content=Level.FULL)
    for text in ("Never answered", "Why?"):
        seen.read(lead.prompt(text).at)
    lead.reply(output=1)
    assert [turn.prompt for turn in seen.read(NOW).records(Turn) if turn.ready] == ["Why?"]
    assert len(spans(seen)) == 3


def test_a_sessions_title_stays_while_it_goes_on(seen, lead):
    seen.read(lead.prompt().line("ai-title", aiTitle="Fix the cart").at)
    seen.restart().read(lead.reply(output=1).at)
    assert [p.task for p in seen.ledger.facts("claude-code").of_kind(Presence)] == ["Fix the cart"]


def test_a_stated_cost_is_used_only_for_a_model_without_a_price(seen, lead):
    lead.reply(dollars=3, fields={"costUSD": 9}).reply(model="own", input=5, fields={"costUSD": 2})
    assert by(seen.read(), "model") == {SONNET: 3, "own": 2}


@pytest.mark.parametrize("own_file", [False, True])
def test_a_subagents_message_in_a_progress_line_counts_once(seen, lead, own_file):
    nested = {"type": "assistant", "timestamp": iso(lead.at), "message": message("m", output=1000)}
    lead.prompt().use("a", "Agent").line("progress", data={"agentId": "x", "message": nested})
    if own_file:
        lead.subagent("x").reply("m", output=2000)
    assert totals(seen.read())["output_tokens"] == (3000 if own_file else 2000)


@pytest.mark.parametrize("first", ["lead", "agent"])
def test_an_agent_file_beside_the_session_that_replays_its_parent(seen, lead, first):
    agent = Transcript(lead.folder, name="agent-x", isSidechain=True, agentId="x")
    steps = [
        lambda: lead.prompt().reply("m", dollars=3),
        lambda: agent.reply("m", dollars=6, fields={"requestId": "new"}).reply(dollars=0.15),
    ]
    for step in steps if first == "lead" else reversed(steps):
        step()
        seen.read()
    assert by(seen, "session") == {"lead": 3.15}
    assert spans(seen)


def test_both_usual_folders_are_found(seen, scratch_home):
    Transcript(scratch_home / ".claude").reply(dollars=3)
    Transcript(scratch_home / ".config" / "claude").reply(dollars=6)
    assert totals(seen.restart(claude_config_dir=()).read())["cost_usd"] == 9
