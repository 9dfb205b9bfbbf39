import os

from fleetglass.core.records.clock import wall_clock
from tests import receivers
from tests.gardens import Bed
from tests.programs import fleetglass


def test_a_goal_its_run_its_spend_and_an_invocation_reach_a_backend(tmp_path):
    bed, now = Bed(tmp_path / "garden"), wall_clock()
    cost = {"source": "provider", "output_tokens": 10, "actual_usd": 0.5}
    bed.done(now - 60_000, now - 30_000, cost=cost, driver="claude")
    fleetglass("top", "--root", bed.root)
    with receivers.http() as backend:
        variables = os.environ | backend.environment | {"FLEETGLASS_GARDENS": str(bed.root)}
        done = fleetglass("export", "--history", env=variables)
    assert done.returncode == 0, done.stderr
    spans = {span["name"]: span for span in backend.spans}
    goal, run = spans["GOAL mason"], spans["RUN mason"]
    assert goal["links"] == [(run["trace_id"], run["span_id"])]
    bodies = {entry["body"].split()[0]: entry for entry in backend.entries}
    assert bodies["RunFinished"]["trace_id"] == run["trace_id"]
    assert {"DashboardInvocationStarted", "DashboardInvocationFinished"} <= set(bodies)
    assert backend.total("fleetglass_cost_usd_amount", project="garden") == 0.5
    assert backend.total("fleetglass_dashboard_invocations_amount", outcome="success") == 1
