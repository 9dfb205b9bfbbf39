"""What people and the pool do to tasks and projects."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from fleetglass.core.errors import Conflict, Invalid
from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.usage import DOLLAR, Nanos, Usage
from fleetglass.features.tasks.database.listing import money, shown
from fleetglass.features.tasks.database.rows import (
    MAX_DOLLARS,
    Attempt,
    Draft,
    Ending,
    Project,
    Task,
    checked,
)
from fleetglass.features.tasks.database.store import Store
from fleetglass.features.tasks.rules.routing import Routing

# Given in place of a model, this drops the override and follows the routing table.
BY_TABLE = "auto"


class Board:
    def __init__(self, settings: Settings, store: Store, via: str, now: Millis) -> None:
        self.store, self.routing = store, Routing(settings, store, now)
        self._via, self._now = via, now

    def quote(self, project: str, draft: Draft, model: str = "") -> Task:
        """The task that a draft would become."""
        name, id = checked(Project, name=project).name, f"t-{secrets.token_hex(5)}"
        task = _on(model, checked(Task, id=id, project=name, created=self._now, **asdict(draft)))
        self.routing.route(task)
        return task

    def add(
        self, project: str, drafts: Sequence[Draft], model: str = "", assign: bool = False
    ) -> list[Task]:
        tasks = [self.quote(project, draft, model) for draft in drafts]
        with self.store.writing():
            if not self.store.project(project):
                self.configure(project)
            for task in tasks:
                self._note(task, "task.route", self.routing.route(task))
            return self.assign([task.id for task in tasks]) if assign else tasks

    def assign(self, ids: Sequence[str], model: str = "") -> list[Task]:
        """Hand tasks to the pool, routed afresh. A failed one is retried."""
        with self.store.writing():
            return [self._assign(self.store.task(id), model) for id in dict.fromkeys(ids)]

    def _assign(self, was: Task, model: str) -> Task:
        if was.state in ("running", "done"):
            raise Conflict(f"{was.id} is {was.state}. Only a waiting or failed task is assigned.")
        task = replace(was)
        if was.state == "failed":
            task = Task(
                was.id, was.project, was.title, was.brief, was.type, was.criticality, was.created
            )
            task.model, task.overridden, task.round = was.model, was.overridden, was.round + 1
        task = _on(model, task)
        decision = self.routing.route(task)
        if refusal := unpriced(task, self.store.project(task.project)):
            raise Conflict(refusal)
        if (task.model, task.estimate, task.round) != (was.model, was.estimate, was.round):
            self._note(task, "task.route", decision)
        task.state = "assigned"
        self._note(task, "task.retry" if was.state == "failed" else "task.assign")
        return task

    def cancel(self, ids: Sequence[str]) -> list[Task]:
        """A waiting task ends at once, and a running one when the pool has stopped it."""
        with self.store.writing():
            tasks = [self.store.task(id) for id in dict.fromkeys(ids)]
            for task in tasks:
                if task.ended:
                    raise Conflict(f"{task.id} has ended, so there is nothing to cancel.")
                if task.state == "running":
                    task.cancelling = True
                    self._note(task, "task.cancel")
                else:
                    self.finish(task, "cancelled", "Cancelled before it started.")
        return tasks

    def pick_up(self, task: Task, run: Attempt, cautions: Iterable[str] = ()) -> None:
        task.state, task.started, task.simulated = "running", run.started, run.simulated
        task.cost = task.top_cost = run.cost = 0
        said = f"on {task.model}" + (f", with {money(run.share)} set aside" if run.share else "")
        self._note(task, "task.pickup", ". ".join((said, *cautions)))
        self.store.put(run)

    def meter(self, task: Task, run: Attempt, usage: Usage, cost: Nanos | None) -> None:
        if (usage, cost) != (run.usage, run.cost):
            run.usage, run.cost = usage, cost
            task.tokens, task.cost = usage.tokens, cost
            task.top_cost = self.routing.top_cost(usage)
            self.store.put(task)
            self.store.put(run)

    def finish(self, task: Task, ending: Ending, result: str, run: Attempt | None = None) -> None:
        if run:
            run.ended = self._now
            self.store.put(run)
        task.state = "failed" if ending else "done"
        task.ended, task.ending, task.result, task.cancelling = self._now, ending, result, False
        said: list[str] = [ending or "done"]
        if task.started:
            said += [f"{money(task.cost)} against an estimate of {money(task.estimate)}"]
            said += ["simulated"] if task.simulated else []
        self._note(task, "task.finish", ", ".join(said + [result] * (ending == "budget")))

    def configure(self, name: str, **changes: Any) -> Project:
        """Create or change a project: its `workspace`, `budget_usd` or `period`."""
        if changes.get("workspace"):
            folder = changes["workspace"] = os.path.abspath(
                os.path.expanduser(changes["workspace"])
            )
            if not os.path.isdir(folder):
                raise Invalid(f"{folder} is not a folder. Name the one that the agent works in.")
        if "budget_usd" in changes:
            dollars = changes.pop("budget_usd")
            if dollars is not None and not 0 <= dollars <= MAX_DOLLARS:
                raise Invalid(f"A budget is from 0 to {MAX_DOLLARS:,} dollars. Give another.")
            changes["budget"] = None if dollars is None else round(dollars * DOLLAR)
        new = checked(Project, name=name)
        with self.store.writing():
            was = self.store.project(name) or new
            project = checked(Project, **asdict(was) | changes)
            said = f"{project.period} budget {money(project.budget)}"
            said = "no budget" if project.budget is None else said
            self._note(project, "project.set", f"{said}, {project.workspace or 'simulated'}")
            if bool(project.workspace) != bool(was.workspace):
                for task in self.store.find(Task, "project = ? AND ended IS NULL", name):
                    self._note(task, "task.workspace", project.workspace or "simulated")
        return project

    def proposed(self, project: str, drafts: Sequence[Draft]) -> list[dict[str, Any]]:
        quotes = self.shown([self.quote(project, draft) for draft in drafts])
        return [task | {"id": None, "state": "proposed"} for task in quotes]

    def shown(self, tasks: Sequence[Task]) -> list[dict[str, Any]]:
        return [shown(task, self.store.project(task.project)) for task in tasks]

    def _note(self, about: Task | Project, action: str, detail: str = "") -> None:
        self.store.note(about, action, self._via, self._now, detail)


def unpriced(task: Task, project: Project | None) -> str:
    """Why a budget rules the task out, if it does."""
    if task.estimate is None and project and project.budget is not None:
        return (
            f"{task.model} has no price, so it cannot run under {project.name}'s budget."
            " Set one under `prices` in config.yaml, or choose another model."
        )
    return ""


def warnings(project: Project) -> Iterator[str]:
    folder = Path(project.workspace)
    if not project.workspace:
        yield f"{project.name} has no workspace, so its tasks are only simulated."
    elif not any((above / ".git").exists() for above in (folder, *folder.parents)):
        yield f"{folder} is not under git, so an agent's edits there cannot be undone."
    if project.paused:
        yield f"{project.name} is paused. {project.paused}"


def _on(model: str, task: Task) -> Task:
    if model in ("", BY_TABLE):
        return replace(task, overridden=task.overridden and not model)
    return checked(Task, **asdict(task) | {"model": model, "overridden": True})
