"""Acknowledging failed runs."""

from collections.abc import Iterable
from pathlib import Path

from fleetglass.core.errors import Invalid, NotFound
from fleetglass.core.files import json_edits
from fleetglass.core.files.fleet_files import Original, create, within
from fleetglass.core.ledger.access import ActionContext
from fleetglass.features.jobs.ledger.runs import RunIndex
from fleetglass.features.jobs.sources.acknowledgements import ROW_ID, fleet_list, own_list


def acknowledge(context: ActionContext, numbers: Iterable[str]) -> None:
    """By `Run.number`. Only rows of `runs.db` go on the list that the fleet's own tools read."""
    if not (wanted := set(numbers)):
        raise Invalid("No run was named. Give the number of at least one.")
    with context.view() as view:
        unknown = wanted - view.ledger.part(RunIndex).known(wanted)
    if unknown:
        raise NotFound(f"No run has the number {min(unknown)[:40]!r}. Check it.")
    shared = fleet_list(context.settings)
    rows = set(filter(ROW_ID.fullmatch, wanted)) if shared.parent.parent.is_dir() else set()
    for path, added in ((shared, rows), (own_list(context.settings), wanted - rows)):
        if added:
            _add(within(path.parent, path.name), added)


def _add(path: Path, numbers: set[str]) -> None:
    if path.exists() or not create(path, json_edits.fresh(sorted(numbers))):
        file = Original.read(path)
        listed = set(map(str, json_edits.parsed(file, list[str | int])))
        file.replace(json_edits.rewritten(file, sorted(listed | numbers)))
