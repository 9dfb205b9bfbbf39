"""What must hold of the ledger for any records, in any batches."""

import stat
import tempfile
from collections import Counter
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import PAGE_ENTRIES, Amount, Outbox, Period, Stream
from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import DAY, RETENTION
from fleetglass.core.records.kinds import Change
from fleetglass.core.settings import Settings
from fleetglass.core.signals import translate
from fleetglass.features.coding.records.activity import ToolCall
from fleetglass.features.coding.records.activity.tool_calls import TOOL_TOTALS
from fleetglass.features.jobs.metrics import runs as metrics
from fleetglass.features.jobs.records.runs import RUN_TOTALS, Outcome, Run
from tests.fleets import NOW

some = settings(max_examples=30)
agents = st.sampled_from(["", "a", "b"])
keys = st.integers(1, 12)


@contextmanager
def fresh():
    with tempfile.TemporaryDirectory() as home, Ledger(Settings(home=Path(home))) as ledger:
        yield ledger


def run(key, agent="a", at=NOW):
    outcome = Outcome.FAILED if key % 3 else Outcome.SUCCESS
    return Run(key, at - key * 600_000, "job", 1000, outcome, 0, b"", b"", "", agent=agent)


def add(ledger, runs):
    with ledger.db.transaction():
        return ledger.records.add([Change(each.at, each) for each in runs])


def net_counts(ledger):
    counters = ledger.sums.counters(RUN_TOTALS).values()
    return {counter.labels: counter.net.runs for counter in counters if counter.net.runs}


@some
@given(st.lists(st.tuples(st.booleans(), st.lists(keys), agents)))
def test_totals_equal_the_records_after_any_revisions(steps):
    owners, amounts, gained = {}, Counter(), 0
    with fresh() as ledger:
        for is_revision, chosen, agent in steps:
            start = ledger.outbox.end()
            if is_revision:
                ledger.records.revise(chosen, lambda r, to=agent: replace(r, agent=to))
                owners |= {key: agent for key in chosen if key in owners}
            else:
                add(ledger, [run(key, agent) for key in chosen])
                owners = dict.fromkeys(chosen, agent) | owners
            for _, change in chain(*ledger.outbox.pages([Stream.RECORDS], start, Period())):
                for _, metric, labels, value in translate.amounts(change):
                    amounts[labels] += value if metric is metrics.RUNS_AMOUNT else 0
            before, gained = (
                gained,
                sum(c.gained.runs for c in ledger.sums.counters(RUN_TOTALS).values()),
            )
            assert gained >= before
        expected = Counter((to, "job", run(key).outcome) for key, to in owners.items() if to)
        rows = ledger.db.rows(
            "SELECT agent, job, outcome, sum(runs) AS n FROM run_totals GROUP BY 1, 2, 3 HAVING n"
        )
        assert {row[:3]: row[3] for row in rows} == expected
        assert net_counts(ledger) == expected
        assert {labels: value for labels, value in amounts.items() if value} == expected


def test_settling_many_records_decodes_each_page_about_once(monkeypatch):
    who = "client", "session", "shop", "", b"", 0, NOW, ""
    calls = [ToolCall(identity(str(n)), NOW, NOW, *who, "Bash", "") for n in range(16_000)]
    loaded, load = [], Outbox._load
    monkeypatch.setattr(Outbox, "_load", lambda self, seq: loaded.append(seq) or load(self, seq))
    with fresh() as ledger:
        add(ledger, calls)
        with ledger.db.transaction():
            assert ledger.records.settle_due(NOW)
        assert not ledger.records.unsettled()
        assert [c.net.calls for c in ledger.sums.counters(TOOL_TOTALS).values()] == [16_000]
    assert len(loaded) == 16_000 // PAGE_ENTRIES


def slots(batches):
    amounts = [[Amount(0, series, NOW + at, 1) for series, at in batch] for batch in batches]
    with fresh() as ledger:
        for batch in amounts:
            ledger.slots.assign(batch)
    return [(amount.series, amount.at - NOW) for batch in amounts for amount in batch]


wishes = st.tuples(st.integers(1, 2), st.sampled_from([0, 1, 2, 3, 500, 999, 1000, 1001]))


@some
@given(st.lists(st.lists(wishes)))
def test_slots_are_unique_in_their_second_and_independent_of_batching(batches):
    wanted = [wish for batch in batches for wish in batch]
    given_out = slots(batches)
    assert given_out == slots([wanted])
    assert len(set(given_out)) == len(wanted)
    assert [at // 1000 for _, at in given_out] == [at // 1000 for _, at in wanted]
    assert all(at % 1000 for _, at in given_out)


def test_a_full_second_spills_into_the_next():
    burst = [(1, 0)] * 700
    assert [at for _, at in slots([burst, burst])] == [*range(1, 1000), *range(1001, 1402)]


@some
@given(st.lists(st.tuples(keys, st.booleans()), unique_by=lambda pair: pair[0]))
def test_pruning_keeps_totals_and_identities(chosen):
    runs = [run(key, at=NOW - RETENTION - DAY if old else NOW) for key, old in chosen]
    with fresh() as ledger:
        for each in runs:
            add(ledger, [each])
        ledger.prune(NOW)
        kept = ledger.records.find(each.key for each in runs)
        assert {key: record is None for key, record in kept.items()} == dict(chosen)
        assert add(ledger, runs) == []
        assert sum(net_counts(ledger).values()) == len(runs)


def test_the_outbox_resumes_from_any_place():
    amounts = [Amount(moment, 1, 0, 1) for moment in range(PAGE_ENTRIES + 10)]
    with fresh() as ledger:
        outbox, streams = ledger.outbox, [Stream.AMOUNTS]
        places = outbox.append(Stream.AMOUNTS, amounts)
        for done in (1, PAGE_ENTRIES - 1, PAGE_ENTRIES, len(amounts)):
            start = places[done - 1] + 1
            rest = [entry for page in outbox.pages(streams, start, Period()) for _, entry in page]
            assert rest == amounts[done:]
            assert outbox.remaining(streams, start, Period()) == len(rest)


def test_a_failed_transaction_leaves_no_trace_in_the_file_or_in_memory():
    def fail_midway():
        with ledger.db.transaction():
            add(ledger, [run(1)])
            ledger.records.find([1])
            raise OSError

    with fresh() as ledger:
        with pytest.raises(OSError):  # noqa: PT011
            fail_midway()
        assert (net_counts(ledger), ledger.records.find([1])) == ({}, {})
        add(ledger, [run(2)])
        assert ledger.records.find([2]) == {2: run(2)}


def test_one_process_writes_and_only_its_user_reads(tmp_path):
    chosen = Settings(home=tmp_path / "state")
    with Ledger(chosen) as first, Ledger(chosen) as second:
        assert (first.db.writable, second.db.writable, second.id) == (True, False, first.id)
        modes = {stat.S_IMODE(path.stat().st_mode) for path in chosen.home.glob("ledger.db*")}
        assert modes == {0o600}
    with Ledger(chosen) as third:
        assert third.db.writable
