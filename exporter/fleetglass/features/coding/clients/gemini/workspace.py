"""Which folder the sessions in one of the folders under `tmp` ran in."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from fleetglass.core.files.documents import UNREADABLE, read_json, read_text

_HASH_CHARS = 64


class Registry(msgspec.Struct):
    # The name of each workspace's folder under `tmp`, by the workspace's path.
    projects: dict[str, str] = {}


def workspace_of(store: Path) -> str:
    """Empty if unknown. `store` is named by a slug, or in older versions by the path's hash."""
    with suppress(*UNREADABLE):
        if folder := read_text(store / ".project_root").strip():
            return folder
    with suppress(*UNREADABLE):
        registry: Registry = read_json(store.parent.parent / "projects.json", Registry)
        for folder, slug in registry.projects.items():
            if store.name in (slug, sha256(folder.encode()).hexdigest()):
                return folder
    return ""


def stand_in_name(store: Path) -> str:
    """What to call a project whose workspace is unknown."""
    return store.name[:12] if len(store.name) == _HASH_CHARS else store.name
