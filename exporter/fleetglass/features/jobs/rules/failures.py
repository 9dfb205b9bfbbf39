"""Failed runs that nobody has acknowledged."""

from fleetglass.fleet.view import View
from fleetglass.ledger.runs import Failure
from fleetglass.records.agents import Acknowledged
from fleetglass.records.clock import HOUR


def unacknowledged(view: View) -> list[Failure]:
    """Those that started within `failed_run_hours`, newest first."""
    failures = view.ledger.runs.failures(view.now - round(view.settings.failed_run_hours * HOUR))
    for seen in view.facts(Acknowledged):
        failures = [failure for failure in failures if failure.number not in seen.runs]
    return failures
