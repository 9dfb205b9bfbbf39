"""Values for the metrics of work items and handoffs."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile

from fleetglass.core.ledger.view import View
from fleetglass.core.privacy.redaction import redact_name
from fleetglass.core.records.clock import SECOND
from fleetglass.core.signals.metric import Sample
from fleetglass.features.jobs.records.services import Inbox
from fleetglass.features.work.metrics import work as metrics
from fleetglass.features.work.records.handoffs import Handoff, HandoffWorker
from fleetglass.features.work.records.items import (
    BacklogItem,
    Board,
    FinishedWork,
    ReviewNote,
    WorkItem,
)
from fleetglass.features.work.rules import handoffs, work

# For each board. Nobody reads a longer table, and the counts stay exact.
MAX_ROWS = 200

AMOUNTS = {FinishedWork: metrics.MEASURES.amounts}


def samples(view: View) -> Iterator[Sample]:
    yield from _boards(view)
    yield from metrics.MEASURES.samples(view.ledger.sums)
    yield from view.derived(_rows, WorkItem, ReviewNote, also=len(work.overview(view).stuck))
    yield from _handoffs(view)
    yield from _discoveries(view)


def _boards(view: View) -> Iterator[Sample]:
    overview = work.overview(view)
    for labels, items in overview.counts.items():
        yield metrics.WORK_ITEMS, labels, items
    for where, since in overview.waiting_since.items():
        yield metrics.WORK_WAITING_SINCE, where, since / SECOND
    stuck = Counter(row.item.board for row in overview.stuck)
    for board in (Board.QUEUE, Board.HANDOFF):
        if any(counted == board for counted, *_ in overview.counts):
            yield metrics.WORK_STUCK, (board,), stuck[board]


def _rows(view: View) -> list[Sample]:
    reviews = {note.item: note.status for note in view.facts(ReviewNote)}
    found: list[Sample] = []
    for _, board in groupby(work.open_items(view), lambda row: (row.item.board, row.item.place)):
        rows = list(enumerate(board, 1))
        if len(rows) > MAX_ROWS:
            # The rows that are cut are those that are furthest from being worked on.
            rows.sort(key=lambda each: (not each[1].stuck, each[1].turn or 0))
        for number, row in rows[:MAX_ROWS]:
            item = row.item
            key = item.board, item.place, item.id, row.state
            sender = item.sender if isinstance(item, Handoff) else ""
            review = "", ""
            if isinstance(item, BacklogItem):
                review = item.autonomy, reviews.get(item.id, "")
            about = item.priority, item.agent, "true" if row.stuck else "", sender, *review
            found.append((metrics.WORK_ITEM_ROW, (*key, *about, item.title), number))
            if row.since:
                found.append((metrics.WORK_ITEM_SINCE, key, row.since / SECOND))
            if row.turn:
                found.append((metrics.WORK_ITEM_TURN, key, row.turn))
    return found


def _handoffs(view: View) -> Iterator[Sample]:
    deliveries, drift = handoffs.deliveries(view), handoffs.drift(view)
    for state, items in deliveries.items():
        yield metrics.HANDOFF_DELIVERIES, (state,), items
    orphans = sum(1 for _ in takewhile(lambda each: each.kind == "orphan_audit", drift))
    if deliveries or drift:
        yield metrics.HANDOFF_DRIFT, ("orphan_audit",), orphans
        yield metrics.HANDOFF_DRIFT, ("untracked_queue",), len(drift) - orphans
    for kind, id, state, agent in drift[:MAX_ROWS]:
        yield metrics.HANDOFF_DRIFT_INFO, (kind, redact_name(id), state, agent), 1
    for worker in view.facts(HandoffWorker):
        yield metrics.WORKER_HEALTHY, (), int(handoffs.is_healthy(worker))
        if worker.cycled:
            yield metrics.WORKER_LAST_CYCLE, (), worker.cycled / SECOND
            yield metrics.WORKER_LAST_STARTED, (), worker.started
        if worker.failed:
            yield metrics.WORKER_LAST_ERROR, (worker.error,), worker.failed / SECOND
    for inbox in view.facts(Inbox):
        yield metrics.PIZZA_BOT_UP, (inbox.url,), int(inbox.available)


def _discoveries(view: View) -> Iterator[Sample]:
    listed, consumers = handoffs.discoveries(view)
    for row, found in enumerate(listed, 1):
        about = str(row), found.sender, found.to, found.topic, found.content
        yield metrics.DISCOVERY, about, found.at / SECOND
    for name, watermark, lag in consumers:
        yield metrics.DISCOVERY_LAG, (name,), lag
        if watermark:
            yield metrics.DISCOVERY_WATERMARK, (name,), watermark / SECOND
