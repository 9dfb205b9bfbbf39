"""One pass over the workspaces: each log's new lines, then each agent's state."""

from collections.abc import Iterator

import msgspec

from fleetglass.core.files import json_lines, tail
from fleetglass.core.files.documents import flaw
from fleetglass.core.pipeline.source import Batch, Memory, Watch
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.flaws import Flaw
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.live import LEAD, Presence
from fleetglass.features.coding.sources.live.floor import Floor
from fleetglass.features.coding.sources.live.reducer import Reducer
from fleetglass.features.coding.sources.transcripts.thread import Options, Thread
from fleetglass.features.forge.records import ForgeAgent, ForgeState
from fleetglass.features.forge.sources import status
from fleetglass.features.forge.sources.events import Turns
from fleetglass.features.forge.sources.workspace import CONFIG, Site, survey

CLIENT = "forge"


class Place(msgspec.Struct, array_like=True):
    cursor: tail.Cursor = tail.Cursor()
    threads: dict[str, Thread] = {}
    latest: tuple[str, Millis] = ("", 0)
    problem: str = ""


class Reading:
    def __init__(self, settings: Settings, memory: Memory[bytes], now: Millis) -> None:
        self._settings, self._memory, self._now = settings, memory, now
        self._found = survey(settings.forge_workspaces)
        self.facts: dict[str, Fact] = {each.file: each for each in self._found.flaws}

    def watches(self) -> Iterator[Watch]:
        yield Watch(status.attempts_folder(self._settings), (".json",))
        yield from (Watch(folder, (CONFIG,)) for folder in self._found.folders)
        yield from (Watch(site.runtime, ("serve.json", "serve.log")) for site in self._found.sites)

    def batches(self) -> Iterator[Batch[bytes]]:
        for site in self._found.sites:
            try:
                if site.log.is_file():
                    yield from self._new_lines(site)
                self._stand(site)
            except OSError as error:
                self.facts[str(site.log)] = flaw(site.log, error)

    def _place(self, site: Site) -> Place:
        stored = self._memory.positions.get(str(site.log))
        return msgspec.msgpack.decode(stored, type=Place) if stored else Place()

    def _new_lines(self, site: Site) -> Iterator[Batch[bytes]]:
        place, size = self._place(site), site.log.stat().st_size
        options = Options(CLIENT, self._memory.machine, self._settings.content, self._now)
        with site.log.open("rb") as file:
            if not tail.continues(file, place.cursor):
                place = Place(tail.resume(file, place.cursor), place.threads, place.latest)
            elif size == place.cursor.offset:
                return
            turns, start = Turns(site.id, place.threads, options), place.cursor

            def batch() -> Batch[bytes]:
                place.threads, place.latest = turns.threads, turns.latest or place.latest
                reached = msgspec.msgpack.encode(place)
                progress = min(place.cursor.offset / max(size, 1), 1)
                return Batch(turns.finished(), {str(site.log): reached}, progress=progress)

            # Each page is held until the next is read, so that the last carries what is open.
            for entries, cursor, problem in json_lines.pages(file, start, turns.parse):
                if place.cursor != start:
                    yield batch()
                turns.take(entries)
                place.cursor, place.problem = cursor, problem or place.problem
            turns.pause()
            yield batch()

    def _stand(self, site: Site) -> None:
        was, place = self._memory.facts.get(f"agent {site.id}"), self._place(site)
        known = was if isinstance(was, ForgeAgent) else None
        agent = status.standing(self._settings, site, known, self._now)
        self.facts[f"agent {site.id}"] = agent
        if place.problem:
            self.facts[str(site.log)] = Flaw(str(site.log), place.problem)
        if agent.state is ForgeState.RUNNING:
            self.facts[f"presence {site.id}"] = _presence(agent, place)


def _presence(agent: ForgeAgent, place: Place) -> Presence:
    """A running agent is one lead on the floor, in its newest session."""
    id, (session, seen) = f"{agent.id}@{CLIENT}", place.latest
    thread = max(place.threads.values(), key=lambda thread: thread.seen, default=Thread())
    turn, floor = thread.turn, Floor(now=max(seen, agent.started))
    session = thread.session or session or id
    lead = Reducer.joined(
        floor, id, session=session, client=CLIENT, actor_type=LEAD, project=agent.id
    )
    if turn and not turn.ending:
        lead.busy()
    who = lead.presence
    who.started, who.pid = agent.started, agent.pid
    who.tool = next((call.tool for call in thread.tools.values()), "")
    who.trace_id = thread.trace_id or (turn.trace_id if turn else b"")
    return who
