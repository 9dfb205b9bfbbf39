from fleetglass.core.ledger.view import View
from fleetglass.core.pipeline.drop import drop
from fleetglass.core.records.clock import DAY
from fleetglass.features.coding.records.sessions import RunnerReport
from fleetglass.features.coding.records.usage import DOLLAR
from fleetglass.top.fleet_snapshot import fleet_snapshot
from tests.fleets import NOW, Observer


def test_the_weeks_spend_follows_late_arrivals_and_the_calendar(tmp_path):
    def after(days_ago, dollars, project="shop", now=NOW):
        who = f"session {dollars}", "claude-code", project, "", "in-house"
        usage = 1, 0, 0, 0, 0, 0
        drop(
            seen.settings,
            RunnerReport(dollars, NOW - days_ago * DAY, *who, usage, dollars * DOLLAR),
        )
        cost = fleet_snapshot(View(seen.settings, seen.read(now).ledger, now)).cost
        return cost.today_usd, cost.last_7_days_usd, [share.name for share in cost.top_projects]

    with Observer(tmp_path) as seen:
        assert after(6, 1) == (0, 1, [])
        assert after(0, 2) == (2, 3, ["shop"])
        assert after(3, 4) == (2, 7, ["shop"])
        assert after(7, 8) == (2, 7, ["shop"])
        assert after(0, 16, "web") == (18, 23, ["web", "shop"])
        assert after(-1, 32, now=NOW + DAY) == (32, 54, ["shop"])
