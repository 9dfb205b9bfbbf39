"""`fleetglass task`."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

from fleetglass.cli.console import say
from fleetglass.cli.one_shot import caught_up
from fleetglass.core import settings
from fleetglass.core.ledger.view import View
from fleetglass.core.pipeline.registry import SPENDING
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.settings import Settings
from fleetglass.features.tasks.actions import allowance, planner, transfer
from fleetglass.features.tasks.actions.board import Board, warnings
from fleetglass.features.tasks.commands import task_formats
from fleetglass.features.tasks.commands.task_arguments import NONE
from fleetglass.features.tasks.database import listing
from fleetglass.features.tasks.database.rows import BRIEF_CHARS, Project, Task, checked
from fleetglass.features.tasks.database.store import Store

Args = argparse.Namespace


def run(args: Args) -> int:
    chosen = settings.load(vars(args))
    with Store(chosen, create=args.creates) as store:
        _ACTIONS[args.action](args, chosen, Board(chosen, store, "cli", wall_clock()))
    return 0


def _add(args: Args, chosen: Settings, board: Board) -> None:
    if args.classify:
        _review(chosen, board, args.project)
    plan = planner.classify(chosen, board, args.project, args, offline=not args.classify)
    tasks = board.add(args.project, plan.drafts, args.model, args.assign)
    _warn(board, [args.project], plan.note)
    [task] = board.shown(tasks)
    _print(args, task, task_formats.tasks([task]))


def _list(args: Args, chosen: Settings, board: Board) -> None:
    wanted = listing.Filter(*(getattr(args, name) or "" for name in listing.Filter._fields))
    found = listing.board(board.store, wanted)
    _print(args, found["tasks"], "" if args.json else task_formats.board(found, any(wanted)))


def _plan(args: Args, chosen: Settings, board: Board) -> None:
    brief = sys.stdin.read(BRIEF_CHARS + 1) if args.brief == "-" else args.brief
    if not args.offline:
        _review(chosen, board, args.project)
    plan = planner.plan(chosen, board, args.project, brief, args.offline)
    _warn(board, [], plan.note)
    tasks = board.proposed(args.project, plan.drafts)
    asking = not (args.yes or args.json) and sys.stdin.isatty()
    if asking:
        print(task_formats.tasks(tasks), "Add these to the backlog? [y/N] ", sep="\n", end="")
        sys.stdout.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            return
    if args.yes or asking:
        tasks = board.shown(board.add(args.project, plan.drafts))
    else:
        say("Nothing was added. Repeat it with --yes to add the tasks.")
    _print(args, tasks, task_formats.tasks(tasks))


def _assign(args: Args, chosen: Settings, board: Board) -> None:
    tasks = board.shown(board.assign(args.ids, args.model))
    _warn(board, [task["project"] for task in tasks])
    _print(args, tasks, task_formats.tasks(tasks))


def _cancel(args: Args, chosen: Settings, board: Board) -> None:
    tasks = board.shown(board.cancel(args.ids))
    _print(args, tasks, task_formats.tasks(tasks))


def _project(args: Args, chosen: Settings, board: Board) -> None:
    changes = {"budget_usd": args.budget} if "budget" in args else {}
    if args.workspace is not None:
        changes["workspace"] = "" if args.workspace == NONE else args.workspace
    if args.period:
        changes["period"] = args.period
    if changes or args.name:
        name = checked(Project, name=args.name or "").name
        if changes or not board.store.project(name):
            board.configure(name, **changes)
        _review(chosen, board, name)
        _warn(board, [name])
        projects = board.store.find(Project, "name = ?", name)
    else:
        projects = board.store.find(Project, "1 ORDER BY name")
    with caught_up(chosen, SPENDING) as ledger:
        view = View(chosen, ledger, wall_clock())
        shown = [allowance.shown(view, board.store, project) for project in projects]
    _print(args, shown[0] if args.name else shown, task_formats.projects(shown))


def _export(args: Args, chosen: Settings, board: Board) -> None:
    document = transfer.export(board.store)
    if args.file == "-":
        sys.stdout.buffer.write(document)
    else:
        # It holds every brief and reply, so it is as private as the board.
        Path(args.file).touch(0o600)
        Path(args.file).write_bytes(document)


def _import(args: Args, chosen: Settings, board: Board) -> None:
    with sys.stdin.buffer if args.file == "-" else open(args.file, "rb") as file:
        whole = transfer.parse(file.read(transfer.MAX_IMPORT_BYTES + 1))
    with Store(chosen, create=True) as store:
        added = transfer.restore(store, whole, "cli", wall_clock())
        for name in dict.fromkeys(task.project for task in whole.tasks if task.state == "assigned"):
            waiting = store.find(Task, "project = ? AND state = 'assigned' LIMIT 1", name)
            if waiting and (project := store.project(name)) and project.workspace:
                where = project.workspace
                say(f"fleetglass: The pool will run {name}'s assigned tasks in {where}.")
    said = "Added {tasks} tasks and {projects} projects. {kept} tasks were there already."
    _print(args, added, said.format_map(added))


def _review(chosen: Settings, board: Board, name: str) -> None:
    project = board.store.project(checked(Project, name=name).name)
    if project and (project.budget is not None or project.paused):
        with caught_up(chosen, SPENDING) as ledger:
            allowance.review(View(chosen, ledger, wall_clock()), board.store, name, "cli")


def _warn(board: Board, names: Iterable[str], note: str = "") -> None:
    projects = filter(None, map(board.store.project, dict.fromkeys(names)))
    for text in filter(None, [note, *(text for each in projects for text in warnings(each))]):
        say(f"fleetglass: {text}")


def _print(args: Args, value: object, text: str) -> None:
    print(msgspec.json.format(msgspec.json.encode(value).decode()) if args.json else text)


_ACTIONS = {
    "add": _add,
    "list": _list,
    "plan": _plan,
    "assign": _assign,
    "cancel": _cancel,
    "project": _project,
    "export": _export,
    "import": _import,
}
