"""Changing the backlog: its items, and the notes in which an agent reviews them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fleetglass.core.errors import Invalid, NotFound
from fleetglass.core.files import fleet_files, frontmatter
from fleetglass.core.files.fleet_files import Original, numbered, require_fleet, within
from fleetglass.core.files.markdown_edits import field, prose, with_field, with_section
from fleetglass.core.ledger.view import View
from fleetglass.features.jobs.actions.arguments import (
    PRIORITIES,
    known_agent,
    local_time,
    one_of,
    words,
)
from fleetglass.features.work.sources.backlog import backlog_folder
from fleetglass.features.work.sources.work_fields import is_counted

AUTONOMIES = ("auto", "review", "blocked")
STATES = ("active", "running", "failed")
# As long as the fleet's own tools make a file's name.
SLUG_CHARS = 60


def create(
    view: View, title: str, agent: str = "", priority: str = "medium", body: str = ""
) -> str:
    """Returns the new item's file name. No agent acts on it before someone has approved it."""
    title, body = " ".join(words("title", title).split()), words("body", body, required=False)
    if agent:
        known_agent(view, agent)
    fields = {
        "autonomy": "review",
        "agent": agent,
        "priority": one_of("priority", priority, PRIORITIES),
        "created": local_time(view).date().isoformat(),
    }
    head = "".join(field(key, value) + "\n" for key, value in fields.items() if value)
    text = f"---\n{head}---\n\n# {title}\n" + (f"\n{body}\n" if body else "")
    folder = backlog_folder(view.settings)
    require_fleet(folder.parent)
    stems = numbered(re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:SLUG_CHARS] or "item")
    while True:
        name = f"{next(stems)}.md"
        # It must not inherit an old note, nor replace a finished item once it is done itself.
        used = any((folder / other / name).exists() for other in ("done", "review-notes"))
        if not used and fleet_files.create(folder / name, text.encode()):
            return name


def set_autonomy(view: View, file: str, autonomy: str) -> None:
    _set(_item(view, file), "autonomy", one_of("autonomy", autonomy, AUTONOMIES))


def set_state(view: View, file: str, state: str) -> None:
    one_of("state", state, STATES)
    _set(_item(view, file), "state", None if state == "active" else state)


def reorder(view: View, files: Sequence[str]) -> None:
    """Items that have left since the list was made are passed over."""
    if len(set(files)) < len(files):
        raise Invalid("An item is listed twice. List each once.")
    # All are read and checked before any is written.
    changes = []
    for order, file in enumerate(files):
        with suppress(NotFound):
            item = _item(view, file)
            changes.append((item, with_field(item, "order", str(order))))
    for item, text in changes:
        item.replace(item.encoded(text))


def approve(view: View, file: str) -> None:
    set_autonomy(view, file, "auto")


def discuss(view: View, file: str, feedback: str) -> None:
    _answer(view, file, "discussing", "Added", words("feedback", feedback))


def reject(view: View, file: str, reason: str = "") -> None:
    _answer(view, file, "rejected", "Rejected", words("reason", reason, required=False))


def discard(view: View, file: str, done: bool = False) -> Path:
    """Move an open or a finished item away with its note, and return where it now is."""
    item = _item(view, file, *(["done"] if done else []))
    note = None
    with suppress(NotFound):
        note = Original.read(_path(view, file, "review-notes", *(["applied"] if done else [])))
    away = view.settings.discard_dir or Path.home() / "Downloads" / "ToDelete"
    folder = within(away, "backlog-deleted")
    moved = item.move(
        folder / f"{stem}.md"
        for stem in numbered(f"{item.path.stem}-{local_time(view):%Y%m%dT%H%M%S}")
        if not os.path.lexists(folder / f"{stem}.review-note.md")
    )
    if note:
        note.move([moved.with_suffix(".review-note.md")])
    return moved


def _answer(view: View, file: str, status: str, verb: str, said: str) -> None:
    _item(view, file)
    note = Original.read(_path(view, file, "review-notes"))
    body = f"> {verb} {local_time(view):%Y-%m-%d %H:%M}:\n\n{prose(said)}".rstrip()
    text = with_field(note, "status", status)
    note.replace(note.encoded(with_section(text, "Human feedback", body, note.line_end)))


def _set(item: Original, key: str, value: str | None) -> None:
    item.replace(item.encoded(with_field(item, key, value)))


def _item(view: View, file: str, *folders: str) -> Original:
    item = Original.read(_path(view, file, *folders))
    text = item.content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if not is_counted(frontmatter.fields(text).get("agent", ""), view.settings):
        raise NotFound(f"{file} belongs to an agent that is excluded. Check `exclude_agents`.")
    return item


def _path(view: View, file: str, *folders: str) -> Path:
    if not file.lower().endswith(".md"):
        raise Invalid(f"{file[:80]!r} is no backlog item. Give its file's name, ending in .md.")
    return within(backlog_folder(view.settings), *folders, file)
