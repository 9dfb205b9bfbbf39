"""Alerts on projects' budgets."""

from collections.abc import Iterator

from fleetglass.core.alerts.kind import AlertKind
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Alert, Severity
from fleetglass.features.tasks.rules.budgets import WARNING_SHARE, burns

EXHAUSTED = AlertKind(
    "budget_exhausted",
    Severity.CRITICAL,
    "budget",
    "A project's budget is spent, so its tasks are paused. Interactive sessions go on.",
    "Raise it with `fleetglass task project NAME --budget USD`, or wait for its next period.",
    "tasks",
)
NEARLY_SPENT = AlertKind(
    "budget_nearly_spent",
    Severity.WARNING,
    "budget",
    f"A project has spent {WARNING_SHARE:.0%} of its budget.",
    "Raise the budget, or cancel the tasks that can wait.",
    "tasks",
)
RUNNING_OUT = AlertKind(
    "budget_running_out",
    Severity.WARNING,
    "budget",
    "At its present rate, a project will exhaust its budget.",
    "Find what is spending, and route it to a cheaper model or raise the budget.",
    "tasks",
)


def check(view: View) -> Iterator[Alert]:
    for burn in view.derived(burns):
        budget = burn.budget
        if burn.exhausted or budget.paused:
            yield EXHAUSTED(budget.project, detail=f"its {budget.period} budget is spent")
        elif burn.nearly_spent:
            yield NEARLY_SPENT(budget.project, detail=f"its {budget.period} budget is nearly spent")
        elif burn.runs_out:
            yield RUNNING_OUT(budget.project, detail=f"its {budget.period} budget will not last")
