"""Agents, from their Markdown specs and JSON configs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fleetglass.core.files import frontmatter
from fleetglass.core.files.documents import UNREADABLE, files_in, flaw, read_json, read_text
from fleetglass.core.pipeline.source import Batch, Changed, Source, Watch
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyFact
from fleetglass.features.jobs.records.agents import Agent
from fleetglass.features.jobs.sources.agents_directory import (
    agents_folder,
    require_agents_folder,
    state_root,
)

SUFFIXES = (".md", ".json")


class AgentSpecs(Source[int]):
    name = "agents"

    def watches(self) -> list[Watch]:
        return [Watch(agents_folder(self.settings), SUFFIXES)]

    def describe(self) -> Iterator[str]:
        agents, state = agents_folder(self.settings), state_root(self.settings)
        if agents.is_dir():
            apart = "" if state == agents else f", with state in {state}"
            yield f"agents directory {agents}{apart}"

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
