"""Which of Claude Code's lines are one response, behind gateways too, and what its steps cost."""

import random

import pytest

from fleetglass.core.records.clock import DAY
from tests.fleets import NOW
from tests.transcripts import START, Transcript, by, spans, totals

LONG_ID = "msg_bdrk_01AbCdEfGhIjKlMnOpQrStUv"


def counted(seen):
    found = totals(seen.read())
    return found["requests"], found["output_tokens"]


@pytest.mark.parametrize("id", ["relay", LONG_ID])
def test_another_request_id_is_another_response(seen, lead, id):
    lead.prompt()
    for request, output in [("a", 9), ("a", 100), ("b", 100), ("c", 20), ("a", 100)]:
        lead.reply(id, output=output, fields={"requestId": request})
    assert counted(seen) == (3, 220)


@pytest.mark.parametrize("id", ["relay", LONG_ID])
def test_without_one_a_larger_context_is_another_response(seen, lead, id):
    lead.prompt()
    lead.reply(id, input=100, output=10, stop="tool_use").reply(id, input=200, output=30)
    assert counted(seen) == (2, 40)


@pytest.mark.parametrize("id", ["relay", LONG_ID])
def test_parallel_calls_between_their_results_are_one_response(seen, lead, id):
    lead.prompt()
    for call in "ab":
        block = {"type": "tool_use", "id": call, "name": "Read"}
        lead.reply(id, input=100, output=50, blocks=[block], stop="tool_use").result(call)
    assert counted(seen) == (1, 50)


def test_an_input_that_a_gateway_first_estimates_is_one_response(seen, lead):
    lead.prompt().reply("relay", input=90, output=1, stop=None).reply("relay", input=100, output=50)
    assert counted(seen) == (1, 50)


def test_a_new_request_ends_the_response_before_it(seen, lead):
    lead.prompt()
    for _ in range(3):
        lead.line("api-request").reply("relay", input=100, output=50, stop="tool_use")
    assert counted(seen) == (3, 150)


def test_a_copy_whose_lines_have_other_uuids_counts_once(seen, lead):
    block = {"type": "tool_use", "id": "call_0", "name": "Read"}
    for _ in range(2):
        lead.at = START
        lead.prompt().reply("msg_20260309160001", input=100, output=7, blocks=[block], stop=None)
        lead.result("call_0").reply("msg_20260309160003", input=200, output=5)
    assert counted(seen) == (2, 12)
    assert sum(seen.samples("tool_calls_total").values()) == 1


def test_ids_that_hold_the_second_count_once_for_each_agent(seen, lead):
    id = "msg_20260309160001"
    for delay, agent in enumerate([lead, lead.subagent("x"), lead.subagent("y")]):
        agent.at += delay
        agent.prompt().reply(id, input=100, output=7)
    # The client replays its history under new times.
    lead.prompt().reply(id, input=100, output=7)
    assert counted(seen) == (3, 21)


def test_a_subagent_behind_such_a_gateway_counts(seen, lead):
    lead.prompt().reply("relay", input=100, output=50)
    lead.subagent("x").prompt().reply("relay", input=100, output=7)
    assert counted(seen) == (2, 57)


def test_tool_calls_that_share_an_id_all_count(seen, lead):
    for _ in range(3):
        lead.prompt().use("call_0").result("call_0").reply(output=1)
    lead.copy("copy")
    assert sum(seen.read().samples("tool_calls_total").values()) == 3
    assert spans(seen)


@pytest.mark.parametrize("seed", range(8))
def test_copies_splits_and_pruning_change_no_count(seen, tmp_path, seed):
    pick, requests, tokens, sessions = random.Random(seed), 0, 0, []
    with_request_ids = seed % 2
    for number in range(4):
        lead = Transcript(
            tmp_path, f"s{number}", at=NOW - pick.choice([1, 200]) * DAY + number * 10**6
        )
        for step in range(pick.randint(1, 4)):
            lead.prompt()
            id, output = pick.choice(["relay", "msg_1", LONG_ID]), pick.randint(10, 99)
            requests, tokens = requests + 1, tokens + output
            fields = {"requestId": f"r{requests}"} if with_request_ids else {}
            lead.reply(id, input=100 + step, output=1, stop=None, fields=fields)
            if pick.random() < 0.5:
                seen.read()
            lead.reply(id, input=100 + step, output=output, fields=fields)
        sessions.append(lead)
        seen.read().ledger.prune(NOW)
        pick.choice(sessions).copy(f"copy{number}")
    assert counted(seen.restart()) == (requests, tokens)


def test_a_replay_under_a_new_request_id_stays_uncounted_once_pruned(seen, tmp_path):
    lead = Transcript(tmp_path, at=NOW - 200 * DAY).prompt()
    lead.reply("m", input=100, output=50, fields={"requestId": "first"})
    lead.subagent("x").reply("m", input=100, output=50, fields={"requestId": "replay"})
    assert counted(seen) == (1, 50)
    seen.ledger.prune(NOW)
    lead.subagent("y").reply("m", input=100, output=50, fields={"requestId": "replay"})
    assert counted(seen) == (1, 50)


def step(tokens, type="message", **more):
    return {"type": type, "input_tokens": tokens, "output_tokens": 0, **more}


@pytest.mark.parametrize(
    ("top", "steps", "dollars"),
    [
        # Until 13 March 2026, Sonnet 4.6 cost $3 a million, and $6 above 200,000.
        (400_000, [step(150_000), step(250_000)], 0.45 + 1.5),
        (20_000, [step(180_000, "compaction"), step(20_000)], 0.54 + 0.06),
        (10_000, [step(10_000), step(20_000)], 0.09),
        (10_000, [step(9000, model="claude-opus-4-6"), step(10_000, "fallback_message")], 0.03),
    ],
)
def test_each_step_has_its_own_price_and_counts_once(seen, lead, top, steps, dollars):
    lead.prompt().reply(
        "m", model="claude-sonnet-4-6", input=steps[-1]["input_tokens"] // 2, stop=None
    )
    seen.read()
    for _ in range(2):
        lead.reply("m", model="claude-sonnet-4-6", input=top, iterations=steps)
    lead.copy("fork", fork=True)
    assert by(seen.read(), "session") == {"lead": pytest.approx(dollars)}


def test_an_advisor_is_not_counted_again_in_the_remainder(seen, lead):
    advice = step(100_000, "advisor_message", model="claude-haiku-4-5")
    lead.prompt().reply(input=1000, iterations=[step(1000), advice])
    used = {"claude-sonnet-4-5": {"costUSD": 0.003}, "claude-haiku-4-5": {"costUSD": 0.1}}
    lead.raw({"type": "cost-state", "totalCostUSD": 0.103, "modelUsage": used})
    assert (totals(seen.read())["cost_usd"], totals(seen)["remainder_usd"]) == (0.103, 0)
