from pathlib import Path

import pytest

from fleetglass.core.settings import Settings
from fleetglass.features.jobs.rules import roster


@pytest.mark.parametrize(
    ("job", "agent"),
    [
        ("report-eu", "report"),
        ("report-mailer-weekly", "report-mailer"),
        ("reporter", "reporter"),
        ("backup-daily", "archiver"),
        ("report-old", "archiver"),
        ("lint-daily-weekly", "lint-daily"),
        ("-daily", "-daily"),
        ("vendor-x-morning", ""),
    ],
)
def test_whose_a_job_is(job, agent):
    overrides = {"backup": "archiver", "report-old": "archiver"}
    settings = Settings(home=Path(), job_agent_overrides=overrides, exclude_agents=("vendor-*",))
    assert roster.owner(job, {"report", "report-mailer"}, settings) == agent
