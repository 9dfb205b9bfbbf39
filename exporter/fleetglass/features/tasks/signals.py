"""The task board's audit trail as spans and log entries, its bills and its budgets as samples."""

from collections.abc import Iterator

from fleetglass.core.ledger.view import View
from fleetglass.core.records.base import span_id
from fleetglass.core.records.clock import MINUTE, SECOND, Millis
from fleetglass.core.signals.audit import audit_entry
from fleetglass.core.signals.metric import Sample
from fleetglass.core.signals.shapes import Entry, Span, SpanKind, Translation
from fleetglass.features.coding.records.activity import DOLLAR
from fleetglass.features.tasks import metrics
from fleetglass.features.tasks.records import TaskBill, TaskEvent
from fleetglass.features.tasks.rules.budgets import burns


def event_entry(event: TaskEvent, moment: Millis) -> Entry:
    entry = audit_entry(event, moment)
    entry.own += (("fleetglass.project", event.project),)
    return entry


def event_spans(event: TaskEvent) -> Iterator[Span]:
    if event.trace_id and event.at:
        entry = event_entry(event, event.at)
        yield Span(
            event.trace_id,
            span_id(event.key),
            event.action,
            SpanKind.INTERNAL,
            event.at,
            event.at,
            entry.shared,
            (*entry.own, ("fleetglass.detail", event.detail)),
            parent_id=event.span_id,
        )


def bill_amounts(bill: TaskBill) -> Iterator[Sample]:
    if bill.simulated:
        yield metrics.TASK_SIMULATED_AMOUNT, (bill.project,), bill.cost / DOLLAR
        return
    yield metrics.TASK_COST_AMOUNT, (bill.project, bill.model), bill.cost / DOLLAR
    if bill.done and bill.top_cost is not None:
        yield metrics.TASK_SAVED_AMOUNT, (bill.project,), (bill.top_cost - bill.cost) / DOLLAR
    if bill.done and bill.estimate is not None:
        labels = bill.project, bill.task_type
        yield metrics.TASK_ESTIMATE_AMOUNT, labels, bill.estimate / DOLLAR
        yield metrics.TASK_ACTUAL_AMOUNT, labels, bill.cost / DOLLAR
        yield metrics.TASK_MISS_AMOUNT, labels, abs(bill.cost - bill.estimate) / DOLLAR


def samples(view: View) -> Iterator[Sample]:
    for budget, spent, runs_out in view.derived(burns):
        labels = budget.project, budget.period
        yield metrics.BUDGET, labels, budget.limit / DOLLAR
        yield metrics.BUDGET_SPENT, labels, spent / DOLLAR
        yield metrics.BUDGET_PAUSED, labels, int(budget.paused)
        if runs_out:
            yield metrics.BUDGET_RUNS_OUT, labels, (runs_out - runs_out % MINUTE) / SECOND


TRANSLATIONS: dict[type, Translation] = {
    TaskEvent: Translation(event_entry, event_spans),
    TaskBill: Translation(lambda *_: None, amounts=bill_amounts),
}
