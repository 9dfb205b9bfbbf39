"""The task board's audit trail as spans and log entries, its bills and its budgets as samples."""

from collections.abc import Iterator

from fleetglass.fleet.budgets import burns
from fleetglass.fleet.view import View
from fleetglass.records.base import span_id
from fleetglass.records.clock import MINUTE, SECOND, Millis
from fleetglass.records.coding import DOLLAR
from fleetglass.records.tasks import TaskBill, TaskEvent
from fleetglass.signals import catalogue
from fleetglass.signals.audit import audit_entry
from fleetglass.signals.metric import Sample
from fleetglass.signals.shapes import Entry, Span, SpanKind, Translation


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
        yield catalogue.TASK_SIMULATED_AMOUNT, (bill.project,), bill.cost / DOLLAR
        return
    yield catalogue.TASK_COST_AMOUNT, (bill.project, bill.model), bill.cost / DOLLAR
    if bill.done and bill.top_cost is not None:
        yield catalogue.TASK_SAVED_AMOUNT, (bill.project,), (bill.top_cost - bill.cost) / DOLLAR
    if bill.done and bill.estimate is not None:
        labels = bill.project, bill.task_type
        yield catalogue.TASK_ESTIMATE_AMOUNT, labels, bill.estimate / DOLLAR
        yield catalogue.TASK_ACTUAL_AMOUNT, labels, bill.cost / DOLLAR
        yield catalogue.TASK_MISS_AMOUNT, labels, abs(bill.cost - bill.estimate) / DOLLAR


def samples(view: View) -> Iterator[Sample]:
    for budget, spent, runs_out in view.derived(burns):
        labels = budget.project, budget.period
        yield catalogue.BUDGET, labels, budget.limit / DOLLAR
        yield catalogue.BUDGET_SPENT, labels, spent / DOLLAR
        yield catalogue.BUDGET_PAUSED, labels, int(budget.paused)
        if runs_out:
            yield catalogue.BUDGET_RUNS_OUT, labels, (runs_out - runs_out % MINUTE) / SECOND


TRANSLATIONS: dict[type, Translation] = {
    TaskEvent: Translation(event_entry, event_spans),
    TaskBill: Translation(lambda *_: None, amounts=bill_amounts),
}
