"""Gauges for gardens. They hold times and not ages, so a quiet garden's values stay the same."""

from collections import Counter
from collections.abc import Iterator

from fleetglass.core.alerts.catalogue import ranked
from fleetglass.core.ledger.view import View
from fleetglass.core.records.alerts import Severity
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Sample
from fleetglass.features.coding.records.usage import DOLLAR
from fleetglass.features.gardens.alerts.garden import check_garden
from fleetglass.features.gardens.metrics import garden as metrics
from fleetglass.features.gardens.records.garden import Coordinator
from fleetglass.features.gardens.records.invocations import DashboardRun
from fleetglass.features.gardens.rules import cost, gardens
from fleetglass.features.gardens.rules.goals import Blocked, Bucket, dispatch_order
from fleetglass.features.gardens.rules.state import GardenState, hop_state

_TOKEN_FIELDS = {"input": "uncached", "output": "output", "cache_read": "cache_read"}


def samples(view: View) -> Iterator[Sample]:
    for state in view.derived(gardens):
        for part in (_health, _goals, _runs, _conversations, _cost):
            for metric, labels, value in part(state):
                yield metric, (state.name, *labels), value


def _health(state: GardenState) -> Iterator[Sample]:
    garden = state.garden
    yield metrics.GARDEN_INFO, (state.cycle, garden.coordinator), 1
    if garden.coordinator is not Coordinator.UNKNOWN:
        yield metrics.GARDEN_COORDINATORS, (), garden.processes
    if garden.last_event:
        yield metrics.GARDEN_LAST_EVENT, (), garden.last_event / SECOND
    yield metrics.GARDEN_WATCHDOG, (), state.watchdog_seconds
    yield metrics.GARDEN_POLL, (), state.poll_seconds
    alerts = Counter(alert.severity for alert in ranked(check_garden(state)))
    for severity in Severity:
        yield metrics.GARDEN_ALERTS, (severity,), alerts[severity]


def _goals(state: GardenState) -> Iterator[Sample]:
    for bucket in Bucket:
        yield metrics.GARDEN_GOALS, (bucket,), state.buckets[bucket]
    reasons = Counter(each.blocked for each in state.goals)
    for reason in Blocked:
        yield metrics.GARDEN_BLOCKED, (reason,), reasons[reason]
    for goal, bucket, blocked, run, _ in state.goals:
        about = goal.id, goal.kind, goal.state, goal.agent, goal.priority, bucket, blocked or ""
        current = (run.id, run.status) if run else ("", "")
        yield metrics.GARDEN_GOAL, (*about, *current, goal.title), (goal.created or 0) / SECOND
    for lane, goals in dispatch_order(state.goals).items():
        for place, goal in enumerate(goals, 1):
            yield metrics.GARDEN_DISPATCH_ORDER, (goal.id, lane), place


def _runs(state: GardenState) -> Iterator[Sample]:
    yield metrics.GARDEN_RUNNING, (), len(state.running)
    for run in state.running:
        about = run.id, run.goal, run.plant, run.driver, run.model, run.phase
        yield metrics.GARDEN_RUN, about, (run.started or 0) / SECOND
        if run.silent_since:
            yield metrics.GARDEN_RUN_OUTPUT, (run.id,), run.silent_since / SECOND
        yield metrics.GARDEN_RUN_EVENTS, (run.id,), run.events


def _conversations(state: GardenState) -> Iterator[Sample]:
    yield metrics.GARDEN_CONVERSATIONS, (), len(state.conversations)
    for talk in state.conversations:
        run = state.answering.get(talk.id)
        answering = (run.id, run.phase) if run else ("", "")
        about = talk.id, talk.mode, talk.band, hop_state(talk), *answering
        yield metrics.GARDEN_CONVERSATION, about, (talk.last_activity or 0) / SECOND
        if talk.score is not None:
            yield metrics.GARDEN_PRESSURE, (talk.id,), talk.score
        yield metrics.GARDEN_SESSION, (talk.id,), talk.session_ordinal
        yield metrics.GARDEN_TURNS, (talk.id,), talk.session_turns


def _cost(state: GardenState) -> Iterator[Sample]:
    today = state.today
    for source, runs in today.by_source.items():
        yield metrics.GARDEN_TODAY_RUNS, (source,), len(runs)
    for source in (cost.PROVIDER, cost.ESTIMATED):
        for kind, field in _TOKEN_FIELDS.items():
            yield metrics.GARDEN_TODAY_TOKENS, (source, kind), today.total(field, source)
    yield metrics.GARDEN_TODAY_STATED, (), today.total("stated") / DOLLAR
    for run in today.top:
        yield metrics.GARDEN_TOP_RUNS, (run.id, run.driver, run.model), run.input


def _invocation_amounts(call: DashboardRun) -> Iterator[Sample]:
    yield metrics.INVOCATIONS_AMOUNT, (call.garden, call.mode, call.outcome), 1


AMOUNTS = {DashboardRun: _invocation_amounts}
