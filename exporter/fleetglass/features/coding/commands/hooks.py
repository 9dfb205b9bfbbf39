"""`fleetglass hooks`."""

import argparse
import difflib
import os

from fleetglass.core import settings
from fleetglass.core.errors import printable
from fleetglass.features.coding.actions import hook_content, hooks


def run(args: argparse.Namespace) -> int:
    chosen, installing = settings.load(vars(args)), args.action == "install"
    paths = hooks.settings_files(chosen, args.scope)
    if installing:
        client = hooks.client_version()
        edits = [hooks.installation(chosen, path, client) for path in paths]
        if client:
            _print(f"Found Claude Code {hooks.dotted(client)}.")
        else:
            _print("No `claude` on PATH gave its version, so only the oldest events are used.")
        if not args.dry_run:
            hooks.place_script(chosen)
            # Without it, what the exporter was given stands.
            if os.environ.get("FLEETGLASS_CONTENT"):
                hook_content.pass_on_content(chosen)
                hook_content.end_raised_content(chosen)
    else:
        edits = [hooks.removal(path) for path in paths]
    for edit in edits:
        _carry_out(edit, installing, args.dry_run)
    if not (installing or args.dry_run):
        if (deleted := hooks.clear_spool(chosen)) is None:
            _print("The hook is still installed in the other scope, so its spool is kept.")
        elif deleted:
            _print(f"Deleted the events that no exporter had read: {deleted:,}.")
    return 0


def _carry_out(edit: hooks.Edit, installing: bool, dry_run: bool) -> None:
    path = edit.path
    if edit.after is None:
        _print(f"The hook is {'already' if installing else 'not'} in {path}. Nothing to change.")
    elif dry_run:
        _show(edit)
    else:
        backup = hooks.apply(edit)
        _print(f"{'Added the hook to' if installing else 'Removed the hook from'} {path}.")
        if backup:
            _print(f"The earlier file is {backup}.")
        if installing and not edit.disabled:
            _print("New sessions report from now on. See them with `fleetglass up` or `top`.")
    if installing and edit.disabled:
        _print("That file sets disableAllHooks, so no session will report until you remove that.")


def _show(edit: hooks.Edit) -> None:
    texts = edit.before.content if edit.before else None, edit.after
    before, after = ((text or b"").decode("utf-8-sig").splitlines() for text in texts)
    for line in difflib.unified_diff(before, after, str(edit.path), str(edit.path), lineterm=""):
        _print(line.expandtabs())
    _print("This was a dry run. Nothing was changed.")


def _print(line: str) -> None:
    print(printable(line))
