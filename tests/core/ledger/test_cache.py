from contextlib import suppress

import pytest

from fleetglass.core.ledger.ledger import Ledger, ReadStatus
from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import Fact
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.settings import Settings
from fleetglass.features.jobs.records.agents import Job


@pytest.fixture
def look(tmp_path):
    """Makes a new view each time, of one ledger with the sources `a` and `b`."""
    settings = Settings(home=tmp_path / "state")
    with Ledger(settings) as ledger:
        ledger.read_status.put({"a": ReadStatus(), "b": ReadStatus()})
        yield lambda: View(settings, ledger, 1)


def causes(view):
    return [flaw.cause for flaw in view.facts(Flaw)]


def test_a_result_that_names_no_facts_lasts_for_one_view(look):
    view = look()
    assert view.derived(causes) is view.derived(causes)
    assert view.derived(causes) is not look().derived(causes)


def test_a_result_is_kept_until_its_own_kind_of_fact_changes(look):
    first, facts = look().derived(causes, Flaw), look().ledger.facts("b")
    facts.put({"job": Job("sync", "", 0)})
    assert look().derived(causes, Flaw) is first
    for fact, expected in [
        (Flaw("f", "added"), ["added"]),
        (Flaw("f", "changed"), ["changed"]),
        (Job("replaced", "", 1), []),
        (Flaw("f", "back"), ["back"]),
        (None, []),
    ]:
        facts.put({"f": fact})
        assert look().derived(causes, Flaw) == expected


def test_a_result_follows_derived_kinds_and_its_other_inputs(look):
    first = look().derived(causes, Fact, also=1)
    assert look().derived(causes, Fact, also=1) is first
    assert look().derived(causes, Fact, also=2) is not first
    look().ledger.facts("a").put({"f": Flaw("f", "new")})
    assert look().derived(causes, Fact, also=2) == ["new"]


def test_nothing_is_kept_from_a_transaction_that_was_rolled_back(look):
    ledger = look().ledger
    with suppress(OSError), ledger.db.transaction():
        ledger.facts("a").put({"f": Flaw("f", "never stored")})
        assert look().derived(causes, Flaw) == ["never stored"]
        raise OSError
    assert (look().derived(causes, Flaw), ledger.flaws("a")) == ([], [])
