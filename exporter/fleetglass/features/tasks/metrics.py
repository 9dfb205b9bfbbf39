"""Tasks and budgets. Open and finished tasks are also work items, of the board `task`."""

from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import MINUTE, SECOND
from fleetglass.core.signals.metric import Sample, amount, gauge
from fleetglass.features.coding.records.usage import DOLLAR
from fleetglass.features.tasks.records import TaskBill
from fleetglass.features.tasks.rules.budgets import burns

_BUDGET = ("project", "period")

BUDGET = gauge("budget_usd", "A project's budget.", *_BUDGET)
BUDGET_SPENT = gauge(
    "budget_spent_usd", "All of its spend in the period, interactive sessions included.", *_BUDGET
)
BUDGET_PAUSED = gauge("budget_paused", "1 while the budget keeps its tasks paused.", *_BUDGET)
BUDGET_RUNS_OUT = gauge(
    "budget_runs_out_timestamp_seconds",
    "When the present rate exhausts it, if that is within the period.",
    *_BUDGET,
)
TASK_COST_AMOUNT = amount(
    "task_cost_usd",
    "What each real run of a task cost, at its end. `fleetglass_cost_usd_amount` has it too.",
    "project",
    "model",
    folds=("project", "model"),
)
TASK_SAVED_AMOUNT = amount(
    "task_saved_usd",
    "What each done task's tokens would have cost more on the top model.",
    "project",
    folds=("project",),
)
TASK_ESTIMATE_AMOUNT = amount(
    "task_estimate_usd",
    "What each done task was estimated at.",
    "project",
    "type",
    folds=("project",),
)
TASK_ACTUAL_AMOUNT = amount(
    "task_actual_usd", "What each of those came to.", "project", "type", folds=("project",)
)
TASK_MISS_AMOUNT = amount(
    "task_estimate_miss_usd",
    "How far each of those was from its estimate, either way.",
    "project",
    "type",
    folds=("project",),
)
TASK_SIMULATED_AMOUNT = amount(
    "task_simulated_usd",
    "What each simulated run played out. Nothing was spent, and no other metric counts it.",
    "project",
    folds=("project",),
)


def bill_amounts(bill: TaskBill) -> Iterator[Sample]:
    if bill.simulated:
        yield TASK_SIMULATED_AMOUNT, (bill.project,), bill.cost / DOLLAR
        return
    yield TASK_COST_AMOUNT, (bill.project, bill.model), bill.cost / DOLLAR
    if bill.done and bill.top_cost is not None:
        yield TASK_SAVED_AMOUNT, (bill.project,), (bill.top_cost - bill.cost) / DOLLAR
    if bill.done and bill.estimate is not None:
        labels = bill.project, bill.task_type
        yield TASK_ESTIMATE_AMOUNT, labels, bill.estimate / DOLLAR
        yield TASK_ACTUAL_AMOUNT, labels, bill.cost / DOLLAR
        yield TASK_MISS_AMOUNT, labels, abs(bill.cost - bill.estimate) / DOLLAR


def samples(view: View) -> Iterator[Sample]:
    for budget, spent, runs_out in view.derived(burns):
        labels = budget.project, budget.period
        yield BUDGET, labels, budget.limit / DOLLAR
        yield BUDGET_SPENT, labels, spent / DOLLAR
        yield BUDGET_PAUSED, labels, int(budget.paused)
        if runs_out:
            yield BUDGET_RUNS_OUT, labels, (runs_out - runs_out % MINUTE) / SECOND


AMOUNTS = {TaskBill: bill_amounts}
