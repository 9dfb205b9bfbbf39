"""Every grouping of spend adds up to the same total, however that was read."""

from datetime import UTC, date, datetime

import pytest

from fleetglass.core.errors import Invalid
from fleetglass.core.records.clock import DAY
from fleetglass.features.coding.records import call_bundles
from fleetglass.features.coding.rules.days import parse_day
from fleetglass.features.coding.rules.spend_report import GROUPS, report
from tests.fleets import NOW
from tests.readings import read_all, read_usage
from tests.summaries import open_pull_request, rows, ship
from tests.transcripts import Transcript, by

LATER = NOW + 200 * DAY


def checkout(folder, name):
    (git := folder / name / ".git").mkdir(parents=True)
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    (git / "config").write_text(f'[remote "origin"]\nurl = git@github.com:acme/{name}.git\n')
    return str(git.parent)


@pytest.fixture(autouse=True)
def work(lead, tmp_path, monkeypatch):
    """$4.225 in `lead`, and $9.90 in three more sessions."""
    monkeypatch.setattr(call_bundles, "MIN_RECORDS", 1)
    ship(lead)
    review = Transcript(tmp_path, "review", gitBranch="fix/dingo").prompt()
    review.reply(dollars=3, fields={"attributionSkill": "tidy"})
    review.reply(dollars=0.9, fields={"attributionMcpServer": "stock"})
    blog = checkout(tmp_path, "blog")
    Transcript(tmp_path, "other", gitBranch="fix/dingo", cwd=blog).prompt().reply(dollars=6)
    Transcript(tmp_path, "own").prompt().reply(model="own", output=5)


def assert_alike(seen):
    for groups in [*([group] for group in GROUPS), GROUPS]:
        made = report(seen.ledger, groups, None, None, UTC)
        assert (made.totals["cost_usd"], made.totals["unpriced_tokens"]) == (14.125, 5)
        assert sum(row["cost_usd"] for row in made.rows) == pytest.approx(14.125)
        assert sum(row["requests"] for row in made.rows) == 20


@pytest.mark.parametrize("now", [NOW, LATER])
def test_after_usage_alone_then_detail_and_pruning(seen, now):
    for read in read_usage, read_all:
        read(seen, now).ledger.prune(now)
        assert_alike(seen)
        assert by(seen, "subagent") == pytest.approx({"": 11.125, "Explore": 3})
        assert by(seen, "skill") == pytest.approx({"": 11.125, "tidy": 3})
        assert by(seen, "mcp_server") == pytest.approx({"": 13.225, "stock": 0.9})
        assert by(seen, "session", "title")["lead"] == "Wombat work"
    assert by(seen, "branch") == pytest.approx({"fix/dingo": 10.96, "main": 3.165, "": 0})
    assert {name: row["cost_usd"] for name, row in rows(seen).items()} == by(seen, "session")


def test_a_pull_request_costs_all_work_on_its_projects_branch(seen, lead):
    # Four requests and the remainder in `lead`, and all of `review`.
    assert by(seen.read(), "pull_request") == pytest.approx({"acme/shop#7": 4.96, "": 9.165})
    open_pull_request(lead.prompt(), 10)
    shared = {"acme/shop#7, acme/shop#10": 4.975, "": 9.165}
    assert by(seen.read(), "pull_request") == pytest.approx(shared)


def test_a_pull_request_costs_the_work_in_other_worktrees_too(seen, tmp_path):
    Transcript(tmp_path, "gone", "deleted", gitBranch="fix/dingo").prompt().reply(dollars=15)
    clone = checkout(tmp_path, "shop")
    Transcript(tmp_path, "clone", gitBranch="fix/dingo", cwd=clone).prompt().reply(dollars=30)
    assert by(seen.read(), "pull_request") == pytest.approx({"acme/shop#7": 49.96, "": 9.165})


def test_a_pull_request_from_main_costs_no_other_folders_main(seen, tmp_path):
    open_pull_request(Transcript(tmp_path, "fork", "fork", gitBranch="main").prompt(), 8)
    assert by(seen.read(), "pull_request")["acme/shop#8"] == 0.015


@pytest.mark.parametrize(
    ("only", "dollars"),
    [
        ({"project": "Blog"}, 6),
        ({"project": "b_og"}, 0),
        ({"model": "*sonnet*", "project": "shop"}, 8.125),
        ({"client": "claude-code", "model": ""}, 14.125),
        ({"client": "codex"}, 0),
    ],
)
def test_filters(seen, only, dollars):
    made = report(seen.read().ledger, ["day"], None, None, UTC, only)
    assert made.totals["cost_usd"] == dollars
    assert bool(made.unpriced_models) == (dollars == 14.125)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        (" Today", date(2026, 3, 10)),
        ("yesterday", date(2026, 3, 9)),
        ("week", date(2026, 3, 9)),
        ("month", date(2026, 3, 1)),
        ("7d", date(2026, 3, 3)),
        ("2W", date(2026, 2, 24)),
        ("9999w", date(1970, 1, 3)),
        ("12h", datetime(2026, 3, 10, 4, tzinfo=UTC)),
        ("2026/01/31", date(2026, 1, 31)),
    ],
)
def test_days_as_people_write_them(text, day):
    assert parse_day(text, NOW, UTC) == day


@pytest.mark.parametrize("text", ["", "7", "-7d", "7 days", "2026-02-30"])
def test_what_is_no_day(text):
    with pytest.raises(Invalid, match="is not a date"):
        parse_day(text, NOW, UTC)
