"""Programs in place of those that would cost money or need an engine."""

import json
import os
import shlex
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
_SCRIPTS = {"docker": "bundle/docker_stand_in.py", "forge": "features/forge/stand_in.py"}


def stand_ins(folder: Path) -> dict[str, str]:
    """The variables under which only they are found."""
    texts = {
        name: f'exec {shlex.join([sys.executable, str(TESTS / script)])} "$@"'
        for name, script in _SCRIPTS.items()
    }
    for name, text in (dict.fromkeys(("claude", "codex", "kiro-cli"), "exit 1") | texts).items():
        write_script(folder / name, text)
    engine = folder / "engine.json"
    engine.write_text(json.dumps({"stacks": {}, "volumes": {}, "events": [], "failing": {}}))
    return {
        "PATH": f"{folder}{os.pathsep}{os.defpath}",
        "SHELL": "/bin/sh",
        "STAND_IN_ENGINE": str(engine),
        "FORGE_CALLS": os.devnull,
        "FLEETGLASS_PIPE_COMMANDS": json.dumps({"wait": ["sleep", "60"]}),
    }


def write_script(path: Path, text: str) -> None:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
