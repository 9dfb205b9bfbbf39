"""The whole board as one JSON document."""

import json
import re
from typing import Literal

import msgspec

from fleetglass.core.errors import Invalid
from fleetglass.core.records.clock import Millis
from fleetglass.features.tasks.database.rows import Attempt, Project, Row, Task
from fleetglass.features.tasks.database.store import Store

# A quarter of a million tasks of a paragraph each.
MAX_IMPORT_BYTES = 256 << 20

_PATTERN = re.compile(r"Expected `str` matching regex .*(?= - at )")


class Export(Row):
    version: Literal[1]
    projects: list[Project]
    tasks: list[Task]
    attempts: list[Attempt]


def export(store: Store) -> bytes:
    order = "1 ORDER BY rowid"
    with store.reading():
        whole = Export(
            1, store.find(Project, order), store.find(Task, order), store.find(Attempt, order)
        )
    return msgspec.json.format(msgspec.json.encode(whole)) + b"\n"


def parse(document: bytes) -> Export:
    if len(document) > MAX_IMPORT_BYTES:
        size = f"{MAX_IMPORT_BYTES >> 20} MiB"
        raise Invalid(f"Nothing was imported: it is larger than {size}. Copy tasks.db instead.")
    try:
        # Editors add a byte order mark, and PowerShell's `>` writes UTF-16.
        encoding = json.detect_encoding(document)
        text = document if encoding == "utf-8" else document.decode(encoding)
        whole = msgspec.json.decode(text, type=Export)
        _check(whole)
    except (ValueError, RecursionError) as error:
        cause = _PATTERN.sub("Text is blank, or has a character that it may not have", str(error))
        raise Invalid(f"Nothing was imported: {cause}. Give a file from `task export`.") from None
    return whole


def restore(store: Store, whole: Export, via: str, now: Millis) -> dict[str, int]:
    """Add what the board lacks. A project or task that it has already stays as it is."""
    with store.writing():
        known = {id for (id,) in store.rows("SELECT id FROM tasks")}
        projects = [project for project in whole.projects if not store.project(project.name)]
        tasks = [task for task in whole.tasks if task.id not in known]
        for project in projects:
            store.note(project, "project.import", via, now)
        for task in tasks:
            store.note(task, "task.import", via, now)
        for run in (run for run in whole.attempts if run.task not in known):
            if store.find(Attempt, "session = ?", run.session):
                raise Invalid(f"Nothing was imported: run {run.session} is another task's here.")
            store.put(run)
    return {"projects": len(projects), "tasks": len(tasks), "kept": len(whole.tasks) - len(tasks)}


def _check(whole: Export) -> None:
    projects = {project.name for project in whole.projects}
    tasks = {task.id: task for task in whole.tasks}
    runs = {(run.task, run.round): run for run in whole.attempts}
    listed = len(whole.projects) + len(whole.tasks) + len(whole.attempts)
    if len(projects) + len(tasks) + len(runs) != listed:
        raise ValueError("a project, task or run is listed twice")
    for project in whole.projects:
        if project.workspace and not project.workspace.startswith("/"):
            raise ValueError(f"the workspace of {project.name} is not an absolute path")
    for run in whole.attempts:
        owner = tasks.get(run.task)
        if not owner or owner.project != run.project or run.round > owner.round:
            raise ValueError(f"run {run.session} belongs to no task")
        if (run.ended is None) != (owner.state == "running" and run.round == owner.round):
            raise ValueError(f"run {run.session} does not fit its task's state")
    for task in whole.tasks:
        if task.project not in projects:
            raise ValueError(f"the project of {task.id} is not listed")
        ran, ended = (task.id, task.round) in runs, task.state in ("done", "failed")
        if ended != bool(task.ended) or (not ended and ran != (task.state == "running")):
            raise ValueError(f"the state of {task.id} does not fit its times and runs")
