"""What the events of `codex exec --json` leave out: the model, and what a fork inherited."""

import re
from contextlib import suppress
from operator import sub
from pathlib import Path
from typing import cast

import msgspec

from fleetglass.core.files.documents import UNREADABLE, read_toml
from fleetglass.features.coding.records.activity import NO_USAGE, Usage
from fleetglass.features.jobs.actions.job_clients.invocation import Invocation
from fleetglass.features.jobs.actions.job_clients.printed import UNKNOWN_MODEL, codex_usage
from fleetglass.features.jobs.sources.log_windows import last_text


def model_of(codex: Invocation) -> str:
    """The one that was asked for, if any was."""
    overrides = (re.fullmatch(r"model *= *(.+)", text) for text in codex.values("-c", "--config"))
    chosen = [found[1].strip("'\"") for found in overrides if found] + codex.values("-m", "--model")
    if chosen:
        return chosen[-1]
    home, folder = codex.home, codex.workplace
    profiles = [home / f"{name}.config.toml" for name in codex.values("-p", "--profile")]
    model = next(filter(None, map(_model_in, [*profiles, home / "config.toml"])), UNKNOWN_MODEL)
    # A project's configuration counts only if the project is trusted.
    projects = (each / ".codex" for each in (folder, *folder.parents))
    others = {_model_in(each / "config.toml") for each in projects if each != home}
    return model if others <= {model, ""} else UNKNOWN_MODEL


def own_usage(codex: Invocation, usage: Usage) -> Usage:
    """A fork's counts include its parent's. If those cannot be found, nothing is counted."""
    if not codex.has("fork"):
        return usage
    sessions = codex.home / "sessions"
    for parent in (word for word in codex.arguments if re.fullmatch(r"[\da-f-]{36}", word)):
        with suppress(*UNREADABLE, LookupError, TypeError, StopIteration):
            inherited = _last_total(next(sessions.glob(f"*/*/*/rollout-*-{parent}.jsonl")))
            if min(own := tuple(map(sub, usage, inherited))) >= 0:
                return cast(Usage, own)
    return NO_USAGE


def _last_total(rollout: Path) -> Usage:
    with rollout.open("rb") as file:
        last = [line for line in last_text(file) if '"total_token_usage"' in line][-1]
    return codex_usage(msgspec.json.decode(last)["payload"]["info"]["total_token_usage"])


def _model_in(path: Path) -> str:
    with suppress(*UNREADABLE):
        return str(read_toml(path).get("model", ""))
    return ""
