"""Which workspace each folder under `tmp` is for, and which session each file is of."""

import os
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, read_json, read_text

_HASH_CHARS = 64
_SESSION = re.compile(rb'"sessionId":\s*"([\w-]+)"')
_HEADER_BYTES = 4096


class Registry(msgspec.Struct):
    # The name of each workspace's folder under `tmp`, by the workspace's path.
    projects: dict[str, str] = {}


def workspace_of(store: Path) -> str:
    """Empty if unknown. `store` is named by a slug, or in older versions by the path's hash."""
    with suppress(*UNREADABLE):
        if folder := read_text(store / ".project_root").strip():
            return folder
    known = _slugs(store.parent.parent).items()
    return next((folder for folder, slug in known if store.name in (slug, _hashed(folder))), "")


def store_of(home: Path, workspace: str) -> Path:
    return home / "tmp" / _slugs(home).get(workspace, _hashed(workspace))


def stand_in_name(store: Path) -> str:
    """What to call a project whose workspace is unknown."""
    return store.name[:12] if len(store.name) == _HASH_CHARS else store.name


def session_in(path: Path) -> str:
    """The id that a file begins with; empty if it has none or cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        if header := _SESSION.search(file.read(_HEADER_BYTES)):
            return header[1].decode()
    return ""


def _slugs(home: Path) -> dict[str, str]:
    with suppress(*UNREADABLE):
        registry: Registry = read_json(home / "projects.json", Registry)
        return registry.projects
    return {}


def _hashed(workspace: str) -> str:
    return sha256(os.fsencode(workspace)).hexdigest()
