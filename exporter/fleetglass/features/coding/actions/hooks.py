"""Adding the hook to Claude Code's settings, and taking it out again."""

import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from fleetglass.core.errors import Problem
from fleetglass.core.files import json_edits
from fleetglass.core.files.fleet_files import Original
from fleetglass.core.files.private_files import PRIVATE, write_whole
from fleetglass.core.settings import Settings, hook_spool, private_folder
from fleetglass.features.coding.actions import hook_settings as hook

# It answers in a tenth of a second.
VERSION_SECONDS = 20


class Edit(NamedTuple):
    """A change to a settings file, not yet made."""

    path: Path
    # None where there is no file.
    before: Original | None
    # None where there is nothing to change.
    after: bytes | None
    # Whether the file has the client ignore every hook.
    disabled: bool


def settings_files(settings: Settings, scope: str) -> list[Path]:
    if scope == "project":
        return [Path.cwd() / ".claude" / "settings.json"]
    folders = settings.claude_config_dir or [Path.home() / ".claude"]
    return [folder / "settings.json" for folder in folders]


def client_version() -> hook.Version | None:
    """None if there is no client on PATH, or it does not say."""
    if not (client := shutil.which("claude")):
        return None
    try:
        answer = subprocess.run(
            [client, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=VERSION_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.match(rb"\s*(\d+)\.(\d+)\.(\d+)", answer.stdout)
    return tuple(map(int, found.groups())) if found else None


def installation(settings: Settings, path: Path, client: hook.Version | None) -> Edit:
    events = hook.events_for(client or hook.OLDEST_CLIENT)
    if not events:
        raise Problem(
            f"Claude Code is older than {dotted(hook.OLDEST_CLIENT)}, and may not accept these"
            " hooks. Update it; its transcripts are read meanwhile."
        )
    return _edit(path, dict.fromkeys(events, hook.entry(shlex.quote(str(settings.home)))))


def removal(path: Path) -> Edit:
    return _edit(path, {})


def is_installed(path: Path) -> bool:
    return removal(path).after is not None


def dotted(version: hook.Version) -> str:
    return ".".join(map(str, version))


def place_script(settings: Settings) -> None:
    private_folder(settings.spool / hook_spool.FOLDER)
    write_whole(settings.home / hook.SCRIPT_NAME, hook.SCRIPT.encode())


def clear_spool(settings: Settings) -> int | None:
    """Delete the events that wait, and count them. None while another scope has the hook."""
    for scope in ("user", "project"):
        for path in settings_files(settings, scope):
            # The client ignores a file that it cannot read.
            with suppress(Problem, OSError):
                if is_installed(path):
                    return None
    folder = settings.spool / hook_spool.FOLDER
    if not folder.is_dir():
        return 0
    # Sessions that the exporter knows will not be heard to end.
    (folder / hook_spool.UNINSTALLED).touch(PRIVATE)
    deleted = 0
    for path in folder.iterdir():
        # A running exporter deletes them too. Empty files are markers.
        with suppress(FileNotFoundError):
            if path.suffix != hook_spool.STATUS and path.is_file() and path.stat().st_size:
                path.unlink()
                deleted += 1
    return deleted


def apply(edit: Edit) -> Path | None:
    """Make a change, and return the backup of what was there."""
    if edit.after is None:
        return None
    if edit.before is None:
        write_whole(edit.path.resolve(), edit.after)
        return None
    names = (edit.path.with_name(f"{edit.path.name}.backup-{number}") for number in count(1))
    backup = next(name for name in names if not name.exists())
    write_whole(backup, edit.before.content)
    edit.before.replace(edit.after)
    return backup


def _edit(path: Path, wanted: Mapping[str, dict[str, Any]]) -> Edit:
    """The change after which our entries are exactly these, by event."""
    # A settings file is often a link into a repository of dotfiles.
    before = Original.read(path.resolve()) if path.exists() else None
    document = _parse(path, before.text if before else "")
    present, disabled = document.get("hooks", {}), document.get("disableAllHooks") is True
    hooks = {}
    for event in {**present, **wanted}:
        entries, ours = present.get(event, []), wanted.get(event)
        kept = [rest for entry in entries if (rest := _without_ours(entry)) is not None]
        if ours:
            in_place = ours in entries and [e for e in entries if e != ours] == kept
            kept = entries if in_place and entries.count(ours) == 1 else [*kept, ours]
        if kept or not entries:
            hooks[event] = kept
    if hooks == present:
        return Edit(path, before, None, disabled)
    if not (before and document):
        return Edit(path, before, json_edits.fresh({"hooks": hooks}), disabled)
    fields = json_edits.parsed(before) | {"hooks": hooks}
    if not hooks:
        del fields["hooks"]
    return Edit(path, before, json_edits.rewritten(before, fields), disabled)


def _without_ours(entry: dict[str, Any]) -> dict[str, Any] | None:
    """None if nothing else is in it."""
    hooks = entry.get("hooks", [])
    others = [each for each in hooks if hook.SCRIPT_NAME not in str(each.get("command"))]
    if others == hooks:
        return entry
    return {**entry, "hooks": others} if others else None


def _parse(path: Path, content: str) -> dict[str, Any]:
    advice = "Nothing was changed. Fix it, and run this again."
    try:
        document = json.loads(content) if content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} is not valid JSON: {error}. {advice}") from None
    if not isinstance(document, dict):
        raise Problem(f"{path} does not hold a JSON object. {advice}")
    hooks = document.get("hooks", {})
    if not isinstance(hooks, dict) or not all(
        _are_objects(entries) and all(_are_objects(entry.get("hooks", [])) for entry in entries)
        for entries in hooks.values()
    ):
        raise Problem(f"{path}: `hooks` must map each event to a list of objects. {advice}")
    return document


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
