"""Agents, from their Markdown specs and JSON configs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fleetglass.records.agents import Agent
from fleetglass.records.clock import Millis
from fleetglass.records.kinds import AnyFact
from fleetglass.sources import frontmatter
from fleetglass.sources.agents_directory import agents_folder, require_agents_folder
from fleetglass.sources.base import Batch, Changed, Source, Watch
from fleetglass.sources.documents import UNREADABLE, files_in, flaw, read_json, read_text

SUFFIXES = (".md", ".json")


class AgentSpecs(Source[int]):
    name = "agents"

    def watches(self) -> list[Watch]:
        return [Watch(agents_folder(self.settings), SUFFIXES)]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[int]]:
        require_agents_folder(self.settings)
        specs: dict[str, dict[str, str]] = {}
        configs: dict[str, dict[str, Any]] = {}
        facts: dict[str, AnyFact] = {}
        for path in map(Path, files_in(agents_folder(self.settings), *SUFFIXES)):
            try:
                if path.suffix.lower() == ".md":
                    specs[path.stem] = _spec(path)
                else:
                    configs[path.stem] = _config(path)
            except UNREADABLE as error:
                facts[f"flaw/{path.name}"] = flaw(path, error)
                # It may have been caught in the middle of a rewrite, so what it last said stands.
                if isinstance(was := self.memory.facts.get(path.stem), Agent):
                    said = {"name": was.cli_name, "description": was.description}
                    if path.suffix.lower() == ".md":
                        specs[path.stem] = said
                    elif was.has_config:
                        configs[path.stem] = said
        for name in specs.keys() | configs.keys():
            spec, config = specs.get(name, {}), configs.get(name, {})
            if spec or config:
                description = str((spec or config).get("description") or "").strip()
                facts[name] = Agent(name, description, str(config.get("name", name)), bool(config))
        yield Batch(facts=self.only(facts))


def _spec(path: Path) -> dict[str, str]:
    found, _ = frontmatter.split(read_text(path))
    return found if found.get("name") else {}


def _config(path: Path) -> dict[str, Any]:
    config = read_json(path)
    return config if isinstance(config, dict) and config.get("name") and "tools" in config else {}
