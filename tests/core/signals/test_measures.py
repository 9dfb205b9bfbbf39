"""What follows from one declaration of a measure."""

from collections import Counter
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import Totals
from fleetglass.core.records.clock import SECOND
from fleetglass.core.records.kinds import Change
from fleetglass.core.settings import Settings
from fleetglass.core.signals import translate
from fleetglass.core.signals.measures import Measures
from fleetglass.features.coding.metrics import cost
from fleetglass.features.coding.records.activity import Basis, ModelCall
from fleetglass.features.coding.records.usage import Usage
from tests.fleets import NOW


class Loaves(NamedTuple):
    loaves: int = 0


class TimedLoaves(NamedTuple):
    loaves: int = 0
    millis: int = 0


LABELS = ("oven", "shift")
BEFORE = Totals("baked", labels=LABELS, values=Loaves, counted=(LABELS,))
AFTER = Totals("baked", labels=LABELS, values=TimedLoaves, counted=(LABELS,))


@pytest.fixture
def home(tmp_path):
    """Three loaves were counted before the table gained its column for time."""
    chosen = Settings(home=tmp_path)
    with Ledger(chosen) as ledger, ledger.db.transaction():
        ledger.db.change(
            "CREATE TABLE baked (oven, shift, quarter, loaves, PRIMARY KEY (oven, shift, quarter))"
        )
        ledger.sums.add_to(BEFORE, {(("left", "day"), 0): Loaves(3)})
        ledger.db.change("ALTER TABLE baked ADD COLUMN millis DEFAULT 0")
    return chosen


def bake(ledger, shift, **values):
    with ledger.db.transaction():
        ledger.sums.add_to(AFTER, {(("left", shift), 0): TimedLoaves(**values)})


def test_an_added_column_is_counted_by_counters_from_before_it(home):
    with Ledger(home) as ledger:
        bake(ledger, "day", loaves=1, millis=700)
        bake(ledger, "day", millis=-200)
    with Ledger(home) as ledger:
        [counter] = ledger.sums.counters(AFTER).values()
        assert (counter.gained, counter.lost, counter.net.millis) == ((4, 700), (0, 200), 500)
        assert ledger.db.rows("SELECT loaves, millis FROM baked") == [(4, 500)]


def test_a_counter_adds_exactly_over_the_labels_that_it_leaves_out(home):
    measures = Measures(AFTER, folds=("oven",), withdrawn="Taken back.")
    measures.declare("baking_seconds", "millis", ("oven",), counter="Time.", unit=SECOND)
    with Ledger(home) as ledger:
        bake(ledger, "day", millis=100)
        bake(ledger, "night", millis=200)
        bake(ledger, "night", millis=-50)
        found = [(metric.name, *rest) for metric, *rest in measures.samples(ledger.sums)]
    assert found == [
        ("fleetglass_baking_seconds_total", ("left",), 0.3),
        ("fleetglass_baking_withdrawn_seconds_total", ("left",), 0.05),
    ]


counts = st.integers(0, 5)
calls = st.builds(
    ModelCall,
    key=st.integers(1, 4),
    **{name: st.just(NOW) for name in ("at", "ended")},
    **{name: st.just("") for name in ("client", "session", "actor")},
    **{name: st.just(0) for name in ("parent", "settles")},
    **{name: st.sampled_from(["", "a"]) for name in ("project", "job", "model")},
    trace_id=st.just(b""),
    usage=st.builds(Usage, *[counts] * 6),
    basis=st.sampled_from([Basis.REMAINDER, Basis.REPORTED]),
    cost=st.none() | counts,
    saved=st.integers(-5, 5),
)


@settings(max_examples=30, derandomize=True)
@given(st.lists(calls))
def test_amounts_add_up_to_their_counter_less_its_corrections(tmp_path_factory, reports):
    chosen, amounts = Settings(home=tmp_path_factory.mktemp("state")), Counter()
    with Ledger(chosen) as ledger:
        for call in reports:
            with ledger.db.transaction():
                for change in ledger.records.add([Change(NOW, call)]):
                    for _, metric, labels, value in translate.amounts(change):
                        amounts[metric, labels] += value
        samples = list(cost.samples(View(chosen, ledger, NOW)))
    for (amount, labels), total in amounts.items():
        net = sum(
            sign * value
            for counter, sign in zip(amount.counters, (1, -1), strict=False)
            for metric, own, value in samples
            if metric is counter and own[: len(labels)] == labels
        )
        assert net == pytest.approx(total, abs=1e-12), amount.name
    latest = {call.key: call for call in reports}.values()
    spent = sum(value for (metric, _), value in amounts.items() if metric is cost.COST_AMOUNT)
    assert round(spent * 10**9) == sum(call.cost or 0 for call in latest)
