"""What someone has seen and wants out of the way: failed runs, and agents that are offline."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fleetglass.core.files.documents import UNREADABLE, flaw, read_json
from fleetglass.core.pipeline.source import Batch, Changed, Source, Watch
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyFact
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.live import Forgotten, forgotten_file
from fleetglass.features.jobs.records.agents import Acknowledged
from fleetglass.features.jobs.sources.agents_directory import state_root

ROW_ID = re.compile(r"-?\d{1,19}")
# Or the id that `record` minted. Other text names no run, and is not stored.
_RUN_NUMBER = re.compile(rf"{ROW_ID.pattern}|[0-9a-f]{{32}}")


def fleet_list(settings: Settings) -> Path:
    return state_root(settings) / "logs" / "ack-alerts.json"


def own_list(settings: Settings) -> Path:
    """For the runs of `record`, which needs no agents directory."""
    return settings.home / "acknowledged" / "runs.json"


class Acknowledgements(Source[int]):
    name = "acknowledgements"

    @property
    def lists(self) -> dict[str, Path]:
        return {"runs": fleet_list(self.settings), "own": own_list(self.settings)}

    def watches(self) -> list[Watch]:
        paths = *self.lists.values(), forgotten_file(self.settings)
        return [Watch(path.parent, (path.name,)) for path in paths]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[int]]:
        facts: dict[str, AnyFact] = {}
        for name, path in self.lists.items():
            try:
                listed = read_json(path, list[str | int])
            except FileNotFoundError:
                continue
            except UNREADABLE as error:
                facts[f"flaw/{name}"] = flaw(path, error)
                # It may be in the middle of a rewrite, so what it last said stands.
                if isinstance(was := self.memory.facts.get(name), Acknowledged):
                    facts[name] = was
            else:
                numbers = filter(_RUN_NUMBER.fullmatch, map(str, listed))
                facts[name] = Acknowledged(frozenset(numbers))
        with suppress(*UNREADABLE):
            facts["offline"] = Forgotten(read_json(forgotten_file(self.settings), Millis))
        yield Batch(facts=self.only(facts))
