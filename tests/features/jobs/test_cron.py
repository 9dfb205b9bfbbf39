"""The two day fields, by the rule in Vixie cron's `find_jobs`."""

import shutil
from datetime import UTC, datetime, timedelta
from itertools import count, product
from pathlib import Path

import pytest

from fleetglass.features.jobs.rules.cron import in_english, slots
from tests.machine import total
from tests.programs import fleetglass

SAMPLE = Path(__file__).parents[2] / "samples" / "reported" / "cron-star-step"
DAYS = {
    "*": range(1, 32),
    "*/1": range(1, 32),
    "*/2": range(1, 32, 2),
    "*/10,5": [1, 5, 11, 21, 31],
    "5,*/10": [1, 5, 11, 21, 31],
    "5,*": range(1, 32),
    "1-31": range(1, 32),
    "1-31/2": range(1, 32, 2),
    "13": [13],
}
WEEKDAYS = {
    "*": range(7),
    "*/2": [0, 2, 4, 6],
    "1,*/3": [0, 1, 3, 6],
    "1,*": range(7),
    "0-6": range(7),
    "1": [1],
    "7": [0],
    "mon-fri": range(1, 6),
}


def test_cron_star_step(scratch_home):
    shutil.copytree(SAMPLE, scratch_home, dirs_exist_ok=True)
    seconds = total(fleetglass("metrics").stdout, "job_next_run_timestamp_seconds")
    due = datetime.fromtimestamp(seconds, UTC)
    assert (due.strftime("%a %H:%M"), due.day % 2) == ("Mon 09:00", 1)


@pytest.mark.parametrize(("day", "weekday"), list(product(DAYS, WEEKDAYS)))
def test_a_leading_star_joins_the_day_fields_by_and(day, weekday):
    join = all if "*" in (day[0], weekday[0]) else any

    def first_due(start, step):
        dates = (start + timedelta(days) for days in count(0, step))
        due = (d for d in dates if join([d.day in DAYS[day], int(f"{d:%w}") in WEEKDAYS[weekday]]))
        return next(due).timestamp() * 1000

    for offset in range(0, 90, 4):
        today = datetime(2027, 1, 1, 9, tzinfo=UTC) + timedelta(offset)
        expected = first_due(today, -1), first_due(today + timedelta(1), 1)
        assert slots(f"0 9 {day} * {weekday}", "UTC", int(today.timestamp() * 1000)) == expected


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 */10 * 1", "on day 1, 11, 21, and 31 of the month, only on Monday"),
        ("0 9 1 * */3", "on day 1 of the month, only on Sunday, Wednesday, and Saturday"),
        ("0 9 1,15 * 1", "on day 1 and 15 of the month, or on Monday"),
        ("0 9 5,* * 1", "on day 5 and 1 through 31 of the month, or on Monday"),
        ("0 9 */1 * 1", "only on Monday"),
        ("0 9 */2 * *", "every 2 days"),
    ],
)
def test_the_description_says_how_the_day_fields_are_joined(cron, words):
    assert in_english(cron) == f"At 09:00, {words}"
