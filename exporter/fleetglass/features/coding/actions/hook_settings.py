"""The settings through which Claude Code calls the hook's script."""

import json
from typing import Any

from fleetglass.core.settings import hook_script

Version = tuple[int, ...]

SCRIPT_NAME = hook_script.NAME
# The hook takes milliseconds. This only ends one that a stalled disk holds up.
TIMEOUT_SECONDS = 5

# Events by the oldest client known to accept them. One unknown name can disable all of a user's
# hooks. WorktreeCreate must never be here: the client would expect us to create the worktree.
EVENTS: dict[Version, tuple[str, ...]] = {
    (2, 1, 63): (
        "SessionStart",
        "SessionEnd",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "PermissionRequest",
        "Notification",
        "Stop",
        "SubagentStart",
        "SubagentStop",
        "PreCompact",
    ),
    (2, 1, 358): ("PostToolBatch", "StopFailure", "Interrupt", "PostModelSwitch"),
}
OLDEST_CLIENT = min(EVENTS)

SCRIPT = hook_script.text()


def events_for(client: Version) -> list[str]:
    return [event for since, events in EVENTS.items() if since <= client for event in events]


def entry(state_folder: str) -> dict[str, Any]:
    """One event's entry in settings.json, given the state folder as a shell word.

    The script is sourced, which saves starting a second shell. If it is gone, nothing happens.
    """
    call = f'FLEETGLASS_HOME={state_folder}; . "$FLEETGLASS_HOME/{SCRIPT_NAME}"'
    command = f"{hook_script.PASSIVE}; {call}"
    return {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}


def files() -> dict[str, str]:
    """For those who manage their settings by other means."""
    example = [entry('"$HOME/.local/state/fleetglass"')]
    settings = {"hooks": dict.fromkeys(events_for(OLDEST_CLIENT), example)}
    return {
        f"hooks/{SCRIPT_NAME}": SCRIPT,
        "hooks/settings.json": json.dumps(settings, indent=2) + "\n",
    }
