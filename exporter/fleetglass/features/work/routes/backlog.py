"""The backlog: ideas that are not yet queued, and agents' review notes on them."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from fleetglass.features.jobs.routes.agents import declared
from fleetglass.features.work.actions import backlog
from fleetglass.features.work.records.items import Board
from fleetglass.features.work.routes.work import note_statuses
from fleetglass.features.work.rules.work import open_items
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import Done, NamedItem, Order, Priority, WorkRow
from fleetglass.sidecar.templating import fragment

PAGE = Page("/backlog", "Backlog", "/fragments/backlog", listed=True, scripts=("reorder.js",))


class Idea(Order):
    title: str
    body: str = ""
    agent: str = ""
    priority: Priority = "medium"


class Autonomy(NamedItem):
    autonomy: Literal["auto", "review", "blocked"]


class Column(NamedItem):
    state: Literal["active", "running", "failed"]


class Ranking(Order):
    ids: list[str]


class Feedback(NamedItem):
    feedback: str = ""


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["backlog"])

    @router.post("/api/backlog/create")
    def create_item(request: Request, idea: Idea) -> Done:
        with sidecar.action(request, "backlog.create", "", idea.title) as view:
            return Done(id=backlog.create(view, idea.title, idea.agent, idea.priority, idea.body))

    @router.post("/api/backlog/autonomy")
    def set_autonomy(request: Request, order: Autonomy) -> Done:
        with sidecar.action(request, "backlog.autonomy", order.id, order.autonomy) as view:
            backlog.set_autonomy(view, order.id, order.autonomy)
        return Done()

    @router.post("/api/backlog/state")
    def set_state(request: Request, order: Column) -> Done:
        with sidecar.action(request, "backlog.state", order.id, order.state) as view:
            backlog.set_state(view, order.id, order.state)
        return Done()

    @router.post("/api/backlog/reorder")
    def reorder(request: Request, order: Ranking) -> Done:
        with sidecar.action(request, "backlog.reorder", "backlog", ", ".join(order.ids)) as view:
            backlog.reorder(view, order.ids)
        return Done()

    @router.post("/api/backlog/approve")
    def approve(request: Request, order: NamedItem) -> Done:
        """Accept an item's review note, and let agents take the item."""
        with sidecar.action(request, "backlog.approve", order.id) as view:
            backlog.approve(view, order.id)
        return Done()

    @router.post("/api/backlog/discuss")
    def discuss(request: Request, order: Feedback) -> Done:
        with sidecar.action(request, "backlog.discuss", order.id) as view:
            backlog.discuss(view, order.id, order.feedback)
        return Done()

    @router.post("/api/backlog/reject")
    def reject(request: Request, order: Feedback) -> Done:
        with sidecar.action(request, "backlog.reject", order.id) as view:
            backlog.reject(view, order.id, order.feedback)
        return Done()

    @router.post("/api/backlog/discard")
    def discard(request: Request, order: NamedItem) -> Done:
        """Move an item and its note to `discard_dir`. Nothing is deleted."""
        with sidecar.action(request, "backlog.discard", order.id) as view:
            backlog.discard(view, order.id)
        return Done()

    @router.get("/fragments/backlog", include_in_schema=False)
    def backlog_page() -> Response:
        with sidecar.view() as view:
            items = [WorkRow.of(row) for row in open_items(view) if row.item.board is Board.BACKLOG]
            agents, notes = declared(view), note_statuses(view)
        return fragment("backlog.html", items=items, agents=agents, notes=notes)

    return Feature(router, (PAGE,))
