"""Finding a workspace's agents, and what each one's `forge.yaml` says."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from fleetglass.core.files.documents import flaw, read_text, version_of
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.settings import MAX_CONFIG_BYTES, plain_yaml

CONFIG = "forge.yaml"
# Files are looked at every few seconds, and YAML is slow to parse.
REMEMBERED_FILES = 1024


class Document:
    """YAML whose scalars all stay text. What is missing, or of another shape, reads as empty."""

    def __init__(self, text: str) -> None:
        self._root = plain_yaml.mapping(text)

    def get(self, path: str) -> Any:
        found: Any = self._root
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return None if found in ("", "~", "null") else found

    def text(self, path: str) -> str:
        return found if isinstance(found := self.get(path), str) else ""

    def texts(self, path: str) -> list[str]:
        found = self.get(path)
        return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


class Site(NamedTuple):
    """An agent's folder, and its `forge.yaml`."""

    id: str
    workspace: Path
    folder: Path
    config: Document

    @property
    def runtime(self) -> Path:
        return self.folder / ".forge"

    @property
    def log(self) -> Path:
        return self.runtime / "serve.log"

    @property
    def serve_file(self) -> Path:
        return self.runtime / "serve.json"


class Survey(NamedTuple):
    # If two have the same id, the later one counts.
    sites: list[Site]
    # Every folder in which an agent may appear.
    folders: list[Path]
    flaws: list[Flaw]


def survey(workspaces: Iterable[Path]) -> Survey:
    found = Survey([], [], [])
    for root in workspaces:
        try:
            folders = [root, *sorted(filter(_may_hold_agent, root.iterdir()))]
        except OSError as error:
            found.flaws.append(flaw(root, error))
            continue
        found.folders.extend(folders)
        for folder in folders:
            try:
                path = folder / CONFIG
                config = _config(path, version_of(path.stat())) if path.is_file() else None
            except OSError as error:
                config = flaw(folder / CONFIG, error)
            if isinstance(config, Document):
                found.sites.append(Site(config.text("agent_id"), root, folder, config))
            elif config:
                found.flaws.append(config)
    return found


def _may_hold_agent(path: Path) -> bool:
    return not path.name.startswith(".") and not path.is_symlink() and path.is_dir()


@lru_cache(REMEMBERED_FILES)
def _config(path: Path, version: int) -> Document | Flaw:
    try:
        config = Document(read_text(path, MAX_CONFIG_BYTES))
    except ValueError as error:
        return flaw(path, error)
    built_in = config.text("framework") == "forge"
    for key in ("agent_id", "version", *(() if built_in else ("entrypoint",))):
        if not config.text(key):
            return Flaw(str(path), f"it has no {key}, so Forge skips it")
    return config
