"""`fleetglass cost`, as a user runs it."""

import csv
import io
import json
import os

import pytest

from fleetglass.cli import main
from fleetglass.core.pipeline.intake import Intake
from fleetglass.core.pipeline.intake_rules import Arrival
from fleetglass.core.pipeline.source import Batch
from fleetglass.core.records.clock import wall_clock
from fleetglass.features.coding.records.sessions import Launch
from tests.fleets import Fleet, Observer, at, row
from tests.machine import Machine
from tests.programs import eventually, fleetglass
from tests.transcripts import SONNET, Transcript

TABLE = """\
Model              Requests      Input   Output  Cache read  Cache write      Cost  Unpriced
────────────────────────────────────────────────────────────────────────────────────────────
claude-sonnet-4-5         1  1,000,000  200,000   3,000,000            0     $7.00         0
own                       1          0        5           0            0  no price         5
────────────────────────────────────────────────────────────────────────────────────────────
Total                     2  1,000,000  200,005   3,000,000            0     $7.00         5

Dollars are list-price estimates.
They include a remainder of $0.10 that clients did not itemise.
75% of input came from the cache, and caching saved $8.10.
No price is known for own. Set one under `prices` in config.yaml.
"""


@pytest.fixture
def spend(scratch_home):
    def write(stamp="2026-03-10T12:00Z", dollars=3, session="lead", project="shop", **parts):
        lead = Transcript(scratch_home / ".claude", session, project, at(stamp))
        return lead.reply(dollars=dollars, **parts)

    return write


@pytest.fixture
def cost(capsys, monkeypatch):
    monkeypatch.setattr("gc.disable", lambda: None)

    def run(*words):
        assert main(["cost", *words]) == 0
        return capsys.readouterr().out

    return run


def dollars(output):
    return [(next(iter(row.values())), row["cost_usd"]) for row in json.loads(output)["rows"]]


@pytest.mark.parametrize(
    ("group", "rows"),
    [
        ("day", [("2025-12-28", 3), ("2025-12-31", 6), ("2026-01-01", 15)]),
        ("week", [("2025-12-22", 3), ("2025-12-29", 21)]),
        ("month", [("2025-12", 9), ("2026-01", 15)]),
        ("project", [("shop", 18), ("blog", 6)]),
        ("model", [("claude-haiku-4-5", 15), (SONNET, 9)]),
        ("session", [("c", 15), ("b", 6), ("a", 3)]),
        ("job", [("", 24)]),
    ],
)
def test_each_grouping(spend, cost, group, rows):
    spend("2025-12-28T12:00Z", 3, "a")
    spend("2025-12-31T12:00Z", 6, "b", "blog")
    spend("2026-01-01T12:00Z", session="c", model="claude-haiku-4-5", output=3 * 10**6)
    assert dollars(cost("--by", group, "--json")) == rows


@pytest.mark.parametrize(
    ("name", "day", "first", "next_day"),
    [
        ("UTC", "2026-03-10", "2026-03-10T00:00Z", "2026-03-11T00:00Z"),
        ("Asia/Kolkata", "2026-03-10", "2026-03-09T18:30Z", "2026-03-10T18:30Z"),
        ("Asia/Kathmandu", "2026-03-10", "2026-03-09T18:15Z", "2026-03-10T18:15Z"),
        ("America/New_York", "2026-03-08", "2026-03-08T05:00Z", "2026-03-09T04:00Z"),
        ("America/New_York", "2025-11-02", "2025-11-02T04:00Z", "2025-11-03T05:00Z"),
        ("America/Santiago", "2025-09-07", "2025-09-07T04:00Z", "2025-09-08T03:00Z"),
        ("Australia/Lord_Howe", "2025-10-05", "2025-10-04T13:30Z", "2025-10-05T13:00Z"),
    ],
)
def test_a_day_runs_from_midnight_to_midnight(scratch_home, cost, zone, name, day, first, next_day):
    times = at(first) - 1, at(first), at(next_day) - 1, at(next_day)
    for time, spent in zip(times, (3, 6, 12, 24), strict=True):
        Transcript(scratch_home / ".claude", at=time).reply(dollars=spent)
    assert [usd for _, usd in dollars(cost("--json", "--tz", name.lower()))] == [3, 18, 24]
    assert dollars(cost("--json", "--tz", name, "--since", day, "--until", day)) == [(day, 18)]
    zone(name)
    assert dollars(cost("--json", "--since", day, "--until", day)) == [(day, 18)]


def test_the_table_explains_its_figures(spend, cost):
    spend(input=10**6, cache_read_input_tokens=3 * 10**6).exit(7)
    spend(session="other", model="own", output=5)
    assert cost("--by", "model") == TABLE


def test_a_price_in_the_config_file_books_what_was_unpriced(spend, cost, scratch_home):
    spend(model="own", output=10**6)
    assert json.loads(cost("--json"))["unpriced_models"] == ["own"]
    (scratch_home / "state" / "config.yaml").write_text("prices:\n  own: {input: 1, output: 2.5}\n")
    total = json.loads(cost("--json"))["totals"]
    assert (total["cost_usd"], total["unpriced_tokens"]) == (2.5, 0)


def test_formulae_and_control_codes_stay_text(spend, cost):
    spend(project='=SUM(1,"2")\x1b[2J\nx', model="@m\u202e")
    words = "--by", "project", "--by", "model"
    [line] = csv.DictReader(io.StringIO(cost(*words, "--csv")))
    assert (line["project"], line["model"]) == ('\'=SUM(1,"2")\nx', "'@m\u202e")
    assert cost(*words).splitlines()[2].startswith('=SUM(1,"2")\\nx  @m\\u202e')
    assert dollars(cost(*words, "--json")) == [('=SUM(1,"2")\nx', 0)]


def test_with_no_usage_each_format_is_still_well_formed(cost):
    assert cost().startswith("No usage was found.")
    assert json.loads(cost("--json"))["totals"]["cost_usd"] == 0
    assert cost("--csv").startswith("day,requests,input_tokens,")


def test_a_jobs_cost_is_shared_among_its_successful_runs(spend, cost, scratch_home):
    started = "2026-03-10 12:00:00"
    Fleet(scratch_home / ".kiro" / "agents").insert(
        *(row("sync", started, 5, c) for c in (0, 0, 1))
    )
    with Observer(scratch_home / "state") as seen:
        launch = Launch(1, at(started), "lead", b"t" * 16, b"s" * 8, "sync")
        Intake(seen.settings, seen.ledger).commit(Arrival("gardens", Batch([launch]), seen.now, 0))
    spend(dollars=9)
    [job] = json.loads(cost("--by", "job", "--json"))["rows"]
    assert (job["job"], job["successful_runs"], job["usd_per_success"]) == ("sync", 2, 4.5)


@pytest.mark.parametrize(
    "words",
    [
        "--since 10/03/2026",
        "--since 2026-03-02 --until 2026-03-01",
        "--tz Europe",
        "--by hour",
        "--json --csv",
    ],
)
def test_a_wrong_argument_gets_one_line(words):
    result = fleetglass("cost", *words.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_it_answers_beside_a_running_exporter(tmp_path):
    lead = Transcript(tmp_path, at=wall_clock() - 60_000).reply(dollars=3)
    machine = Machine(tmp_path, CLAUDE_CONFIG_DIR=tmp_path)
    with machine.serving():
        lead.reply(dollars=6)
        eventually(lambda: machine.metric("cost_usd_total") == 9)
        result = machine.run("cost", "--by", "project", "--json")
    assert (dollars(result.stdout), result.stderr) == ([("shop", 9)], "")


def test_totals_are_never_taken_for_whole_while_an_exporter_takes_in_a_batch(
    spend, cost, scratch_home, monkeypatch
):
    monkeypatch.setattr("fleetglass.features.coding.sources.transcripts.source.BATCH_RECORDS", 2)
    monkeypatch.setattr("fleetglass.features.coding.sources.transcripts.source.LARGE_BYTES", 100)
    (scratch_home / ".claude" / "projects").mkdir(parents=True, exist_ok=True)
    with Observer(scratch_home / "state") as exporter:
        exporter.read()
        for number in range(3):
            spend(session=f"s{number}").exit(4, origin=number)
        exporter.reader.notice(None)
        answers = []
        while exporter.reader.step(exporter.now):
            report = json.loads(cost("--json"))
            answers.append((report["totals"]["cost_usd"], report["complete"]))
            assert ("Total so far" in cost()) == (answers[-1][0] > 0 and not report["complete"])
            assert report["complete"] or "still importing" in report["warnings"][0]
    assert list(dict.fromkeys(answers)) == [
        (0, True),
        *((dollars, False) for dollars in (0, 3, 6, 9)),
        (12, True),
    ]


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two processors")
def test_a_new_ledgers_prices_are_loaded_by_another_process(spend, tmp_path):
    def report():
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        done = fleetglass("cost", "--json", "--home", tmp_path / "state", env=environment)
        return json.loads(done.stdout)["totals"]["cost_usd"], "genai_prices" in done.stderr

    lead = spend(dollars=3)
    assert report() == (3, False)
    lead.reply(model="claude-haiku-4-5", output=1_000_000)
    assert report() == (8, True)
