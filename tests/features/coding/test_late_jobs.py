"""Usage that was read before its job was known."""

import pytest

from fleetglass.core.pipeline.drop import drop
from fleetglass.core.records.clock import DAY
from fleetglass.features.coding.records.sessions import Launch
from tests.fleets import NOW, Observer
from tests.transcripts import SONNET, START, Transcript, by

IDS = b"t" * 16, b"s" * 8


@pytest.fixture
def seen(tmp_path):
    with Observer(tmp_path / "state", claude_config_dir=tmp_path) as observer:
        yield observer


def test_it_gets_its_job_and_no_other_total_moves(seen, tmp_path):
    lead = Transcript(tmp_path).prompt().reply(dollars=1.5)
    drop_at = lead.at
    lead.prompt().reply(dollars=3).exit(5)
    assert by(seen.read(), "job") == {"": 5}
    cost = seen.amounts("cost_usd_amount")
    drop(seen.settings, Launch(1, drop_at, "lead", *IDS, "nightly"))
    assert by(seen.read(), "job") == {"": 1.5, "nightly": 3.5}
    assert seen.samples("job_cost_usd_total") == {"nightly": 3.5}
    assert sum(value for *_, value in seen.amounts("job_cost_usd_amount")) == 3.5
    assert seen.amounts("cost_usd_amount") == cost
    assert seen.samples("cost_usd_total") == {("shop", SONNET): 5}
    assert seen.samples("cost_withdrawn_usd_total") == {}


def test_what_followed_the_jobs_end_leaves_it(seen, tmp_path):
    drop(seen.settings, Launch(1, START, "lead", *IDS, "nightly"))
    lead = Transcript(tmp_path).prompt().reply(dollars=1.5)
    ended = lead.at
    lead.prompt().reply(dollars=3)
    assert by(seen.read(), "job") == {"nightly": 4.5}
    drop(seen.settings, Launch(2, ended, "lead", b"", b""))
    assert by(seen.read(), "job") == {"nightly": 1.5, "": 3}


def test_so_does_usage_whose_detail_is_pruned(seen, tmp_path):
    Transcript(tmp_path, at=NOW - 200 * DAY).prompt().reply(dollars=3)
    seen.read().ledger.prune(NOW)
    drop(seen.settings, Launch(1, NOW - 200 * DAY, "lead", *IDS, "nightly"))
    assert by(seen.read(), "job") == {"nightly": 3}
