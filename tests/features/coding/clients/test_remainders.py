"""A client's own totals, and a runner's, set against the itemised requests."""

import pytest

from fleetglass.core.pipeline.intake import Intake
from fleetglass.core.pipeline.intake_rules import Arrival
from fleetglass.core.pipeline.source import Batch
from fleetglass.core.records.clock import DAY
from fleetglass.core.settings import Price
from fleetglass.core.signals import translate
from fleetglass.core.signals.exporter_metrics import FOLDED
from fleetglass.features.coding.records.sessions import Launch, RunnerReport
from tests.fleets import NOW
from tests.transcripts import SONNET, START, Transcript, by, totals

OWN = {"own": Price(input=2, output=10)}


def remainders(seen):
    return {name: usd for name, usd in by(seen, "session", "remainder_usd").items() if usd}


def read_in_turn(seen, *transcripts):
    for each in transcripts:
        each.path.rename(each.path.with_suffix(".hidden"))
    for each in transcripts:
        each.path.with_suffix(".hidden").rename(each.path)
        seen.restart().read()


def test_what_the_client_counts_beyond_its_requests_is_shown_as_the_remainder(seen, lead):
    lead.prompt().reply(dollars=3).exit(3.5).exit(3.5)
    total = totals(seen.read())
    assert (total["itemised_usd"], total["remainder_usd"], total["cost_usd"]) == (3, 0.5, 3.5)
    assert [value for *_, value in seen.amounts("cost_remainder_usd_amount")] == [0.5]


def test_each_exit_of_a_resumed_session_adds_its_own_remainder(seen, lead):
    lead.prompt().reply(dollars=3).exit(3.5)
    seen.read(NOW + 2 * DAY)
    lead.at += DAY
    lead.prompt().reply(dollars=3)
    assert totals(seen.read())["cost_usd"] == 6.5
    lead.exit(6.75)
    assert list(by(seen.read(), "day", "remainder_usd").values()) == [0.5, 0.25]


@pytest.mark.parametrize("origins", [(1, 2), (1, 1)])
def test_two_processes_spend_a_dollar_each_in_one_session_across_a_restart(seen, lead, origins):
    seen.restart(prices={SONNET: Price(input=1, output=1)})
    counted = []
    for origin in origins:
        lead.prompt().reply(output=10**6).exit(1, origin, outputTokens=10**6)
        counted += seen.read().samples("cost_usd_total").values()
        counted += seen.restart().read().samples("cost_usd_total").values()
    assert counted == [1, 1, 2, 2]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_does_not_pay_again_for_what_it_inherited(seen, lead, order):
    fork = lead.prompt().reply(dollars=3).exit(3.5).copy("fork", fork=True)
    fork.prompt().reply(dollars=1.5).exit(5.25)
    read_in_turn(seen, *[lead, fork][::order])
    assert by(seen, "session") == {"lead": 3.5, "fork": 1.75}


def test_a_fork_without_its_parent_counts_its_history_and_guesses_no_remainder(seen, lead):
    lead.prompt().reply(dollars=3).copy("fork", fork=True).prompt().reply(dollars=1.5).exit(5.25)
    lead.path.unlink()
    assert by(seen.read(), "session") == {"lead": 3, "fork": 1.5}


@pytest.mark.parametrize("order", [1, -1])
def test_a_verbatim_copy_does_not_repeat_the_remainders(seen, lead, order):
    lead.at = lead.prompt().reply(dollars=3).subagent("x").prompt().reply(dollars=1.5).at
    copy = lead.exit(5).prompt().reply(dollars=3).exit(8.25).copy("copy")
    copy.prompt().reply(dollars=1.5).exit(9.875)
    read_in_turn(seen, *[lead, copy][::order])
    assert (totals(seen)["itemised_usd"], totals(seen)["remainder_usd"]) == (9, 0.875)


@pytest.mark.parametrize("copied", ["before", "after"])
def test_a_copy_adds_nothing_once_the_originals_detail_is_pruned(seen, lead, copied):
    lead.prompt().reply(dollars=3).exit(3.5)
    seen.read()
    if copied == "before":
        lead.copy("copy")
    seen.read().ledger.prune(NOW + 200 * DAY)
    lead.copy("copy" if copied == "after" else "third")
    assert by(seen.restart(prices=OWN).read(NOW + 200 * DAY), "session") == {"lead": 3.5}


def test_a_late_request_is_taken_out_of_the_remainder_and_no_counter_falls(seen, lead):
    agent = lead.prompt().reply(dollars=3).subagent("x")
    lead.exit(5)
    assert remainders(seen.read()) == {"lead": 2}
    agent.reply(dollars=1.5)
    assert remainders(seen.read()) == {"lead": 0.5}
    [gained], [lost] = (seen.samples(f"cost{x}_usd_total").values() for x in ("", "_withdrawn"))
    assert (gained, lost) == (6.5, 1.5)


@pytest.mark.parametrize("pruned", [False, True])
def test_a_model_with_no_price_is_unpriced_never_free_and_booked_later(seen, lead, pruned):
    lead.prompt().reply(model="own", input=10**6).exit(99, model="own", inputTokens=1_500_000)
    assert seen.read().samples("unpriced_tokens") == {"own": 1_500_000}
    assert seen.samples("cost_usd_total") == {}
    now = NOW + 200 * DAY * pruned
    seen.ledger.prune(now)
    assert bool(seen.changes()) != pruned
    for price in (2, 4, 1):
        total = totals(seen.restart(prices={"ow*": Price(price, 0)}).read(now))
        assert (total["itemised_usd"], total["remainder_usd"]) == (price, price / 2)
        assert seen.samples("unpriced_tokens") == {"own": 0}
    assert seen.samples("cost_usd_total") == {("shop", "own"): 6}


def note(seen, *notes):
    Intake(seen.settings, seen.ledger).commit(Arrival("gardens", Batch(list(notes)), NOW, 0))
    return seen.read()


def test_a_runners_report_is_booked_only_while_there_is_no_transcript(seen, lead):
    def report(key, session, dollars):
        who = session, "claude-code", "shop", "weed", SONNET
        return RunnerReport(key, START + key, *who, (0, dollars, 0, 0, 0, 0), dollars * 10**9)

    Transcript(lead.folder, "early").reply(dollars=1.5)
    note(seen.read(), report(1, "lead", 2), report(2, "lead", 5), report(3, "early", 7))
    assert by(seen, "session") == {"lead": 5, "early": 1.5}
    lead.reply(dollars=3)
    assert by(seen.read(), "session") == {"lead": 3, "early": 1.5}
    assert sum(value for *_, value in seen.amounts("cost_usd_amount")) == 4.5


def test_a_launched_session_has_its_jobs_trace_even_between_turns(seen, lead):
    note(seen, Launch(1, START, "lead", b"t" * 16, b"\xf0" * 8, "weed"))
    lead.prompt().reply(dollars=3)
    record = Transcript(lead.folder, at=lead.at, name="lead/subagents/model-calls/calls")
    record.path = record.path.with_suffix(".jsonl.record")
    for side in ({"sent": {"model": SONNET}}, {"came": {"usage": {"input_tokens": 10**6}}}):
        record.line("attachment", attachment={"type": "model_call", **side})
    lead.exit(6.5)
    assert by(seen.read(), "job") == {"weed": 6.5}
    sent = translate.spans(seen.changes(), seen.settings.content)
    assert {span.trace_id for span in sent} == {b"t" * 16}
    under_the_run = sorted(span.name for span in sent if span.parent_id == b"\xf0" * 8)
    assert under_the_run == [f"chat {SONNET}", "invoke_workflow turn"]


def test_10000_sessions_and_tool_names_stay_under_the_cap_and_totals_hold(seen, tmp_path):
    for n in range(10_000):
        session = Transcript(tmp_path, f"s{n}", f"p{n}")
        session.use(f"t{n}", f"tool{n}").result(f"t{n}")
    seen.restart(series_cap=50).read()
    for name, total in (("cost_usd_total", 150), ("tool_calls_total", 10_000)):
        values = seen.samples(name)
        assert len(values) <= 101
        assert sum(values.values()) == pytest.approx(total)
        assert any("other" in labels for labels in values)
        assert seen.state.values[FOLDED, (f"fleetglass_{name}",)] == 9950
