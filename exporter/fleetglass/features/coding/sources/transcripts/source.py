"""What the transcript sources share: finding what has grown, and reading it on every core."""

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import ClassVar

from fleetglass.core.files.listing import File, files_under
from fleetglass.core.pipeline.source import Batch, Changed, Watch
from fleetglass.core.records.base import Record, identity
from fleetglass.core.records.clock import Millis
from fleetglass.core.records.kinds import AnyFact
from fleetglass.features.coding import clients
from fleetglass.features.coding.records.activity import Turn
from fleetglass.features.coding.records.live import Presence
from fleetglass.features.coding.sources.client_source import ClientSource, Rereading
from fleetglass.features.coding.sources.transcripts.forgetting import forgotten
from fleetglass.features.coding.sources.transcripts.thread import Options
from fleetglass.features.coding.sources.transcripts.units import (
    Findings,
    Parser,
    ReadPosition,
    Unit,
    name_of,
)

# A batch ends at either limit. Record keys are random, so large batches write far fewer pages.
BATCH_RECORDS = 20_000
BATCH_BYTES = 128 << 20
# More unread bytes than this is an import: agents write less between two readings.
LARGE_BYTES = 8 << 20
# Below this, starting other processes costs more than it saves.
PARALLEL_BYTES = 64 << 20
# An open page asks for its reply again at every change of the fleet.
REPLIES_KEPT = 16
# No path under a root begins with this.
BESIDE = "../"

# Some units, each with its files.
_Listing = tuple[tuple[str, tuple[File, ...]], ...]


class Transcripts(ClientSource[ReadPosition]):
    position_type = ReadPosition
    endings: ClassVar[tuple[str, ...]]

    @abstractmethod
    def parser(self) -> Parser:
        """It must survive pickling, so that another process can run it."""

    def unit_of(self, relative: str) -> str:
        """The unit that a file belongs to, by its path under a root."""
        return relative

    def places(self, unit: str) -> Iterable[str]:
        """The files and folders that may hold a unit."""
        return (f"{root}/{unit}" for root in self.roots())

    def beside(self) -> Path | None:
        """A file outside its roots that is read too. Its unit is `BESIDE` and its name."""
        return None

    def adjust(self, part: Findings) -> None:
        """Change what a parser found in the light of other units and of the ledger."""

    def can_read_alone(self, unit: ReadPosition, file: ReadPosition) -> bool:
        """Whether more lines of a file can be read without a look at the rest of its unit."""
        return False

    def holds(self, unit: str, agent: str, session: str) -> bool:
        """Whether a unit's name shows it to be an agent's."""
        return Path(unit).stem == session

    def files_of(self, unit: str, agent: str, session: str) -> Iterable[str]:
        """The files of a unit that may hold an agent's last reply, the likeliest first."""
        return self.places(unit)

    @staticmethod
    def reply_in(path: str, is_subagent: bool) -> str:
        """The last reply in a file, as Markdown."""
        return ""

    def find_reply(self, agent: str, session: str) -> Callable[[], str] | None:
        """Among the files that have been read, so that an id never becomes a path of its own."""
        facts, units = self.memory.facts, self.memory.positions
        present = (name.partition("\0")[0] for name in facts if name.endswith(f"\0{agent}"))
        named = (unit for unit in units if "\0" not in unit and self.holds(unit, agent, session))
        unit = next(present, "") or next(named, "")
        return partial(self._last_reply, unit, agent, session) if unit else None

    def find_session(self, session: str) -> Rereading | None:
        """A position names the session of its thread, so this finds subagents' files too."""
        named = session.encode(errors="replace")
        units = {
            name.partition("\0")[0]
            for name, position in self.memory.positions.items()
            if named in position.state or (session in name and self.holds(name, session, session))
        }
        found = partial(
            self._files_in, sorted(name for name in units if not name.startswith(BESIDE))
        )
        return Rereading(found, partial(self._reread, found)) if units else None

    def _files_in(self, units: list[str]) -> _Listing:
        listed = ((unit, files_under(list(self.places(unit)), self.endings)) for unit in units)
        return tuple((unit, tuple(sorted(files))) for unit, files in listed)

    def _reread(self, found: Callable[[], _Listing], options: Options) -> Iterator[Record]:
        parse = self.parser()
        for name, files in found():
            for part in parse(Unit(name, list(files), b"", 0), options) if files else ():
                yield from part.records

    def _last_reply(self, unit: str, agent: str, session: str) -> str:
        for path in filter(os.path.isfile, self.files_of(unit, agent, session)):
            stat = os.stat(path)
            file = File(path, stat.st_size, stat.st_mtime_ns)
            return _reply_in(type(self), file, agent != session)
        return ""

    def watches(self) -> list[Watch]:
        watches = [Watch(root, self.endings, recursive=True) for root in self.roots()]
        beside = self.beside() if watches else None
        return [*watches, Watch(beside.parent, (beside.name,))] if beside else watches

    def describe(self) -> Iterable[str]:
        title = clients.BY_NAME[self.name].title
        return [f"{title} transcripts in {root}" for root in self.roots() if root.is_dir()]

    def read(self, changed: Changed, now: Millis) -> Iterator[Batch[ReadPosition]]:
        positions = self.memory.positions
        units, others = self._partial_units(changed) if changed else ([], changed)
        found = self._scan(others)
        # The signature and the size that each unit will have once it is read.
        ends = {unit.name: (0, positions[unit.name].size + unit.unread) for unit in units}
        for name, files in found.items():
            was = positions.get(name) or ReadPosition(0, 0, b"")
            if was.signature != (signature := identity(repr(list(map(tuple, files))))):
                apart, size = self._apart(name, files) if was.state else {}, _size(files)
                units.append(Unit(name, files, was.state, max(size - was.size, 1), apart))
                ends[name] = signature, size
        # Oldest first, so that a session is read before a copy of it.
        units.sort(key=_age)
        batch, size, done = forgotten(self.memory, found if changed is None else None, now), 0, 0
        total = sum(unit.unread for unit in units)
        if total > LARGE_BYTES:
            # Tell other processes at once that an import is under way.
            yield Batch(progress=0)
        for part in self._parts(units, total, now):
            self.adjust(part)
            batch.records += part.records
            batch.facts |= self._facts(part)
            signature, end = ends[part.unit]
            batch.positions[part.unit] = ReadPosition(signature * part.last, end, part.state)
            batch.positions |= {f"{part.unit}\0{name}": each for name, each in part.apart.items()}
            size, done = size + part.size, done + part.size
            if len(batch.records) >= BATCH_RECORDS or size >= BATCH_BYTES:
                batch.progress = min(done / total, 1)
                yield batch
                batch, size = Batch(), 0
        yield batch

    def _partial_units(self, changed: Collection[Path]) -> tuple[list[Unit], list[Path]]:
        """Units of which only the files that grew are needed, and the paths of all others."""
        by_unit, unit_of = defaultdict(list), self._unit_by_path()
        for path in changed:
            by_unit[unit_of(str(path))].append(path)
        units, others = [], []
        for name, paths in by_unit.items():
            files = sorted(files_under(list(map(str, paths)), self.endings))
            apart, was = self._apart(name, files), self.memory.positions.get(name)
            if was and len(apart) == len(paths) and self._have_grown(was, files, apart):
                unread = _size(files) - sum(position.size for position in apart.values())
                units.append(Unit(name, files, was.state, unread, apart, is_partial=True))
            else:
                others += paths
        return units, others

    def _have_grown(
        self, unit: ReadPosition, files: list[File], apart: dict[str, ReadPosition]
    ) -> bool:
        pairs = zip(files, apart.values(), strict=True)
        return all(file.size > was.size and self.can_read_alone(unit, was) for file, was in pairs)

    def _apart(self, unit: str, files: list[File]) -> dict[str, ReadPosition]:
        stored, names = self.memory.positions.get, map(name_of, files)
        return {name: position for name in names if (position := stored(f"{unit}\0{name}"))}

    def _facts(self, part: Findings) -> dict[str, AnyFact | None]:
        facts = {f"{part.unit}\0{name}": fact for name, fact in part.facts.items()}
        # A position holds no text, so a title from an earlier reading is known only here.
        for name, fact in facts.items():
            was = self.memory.facts.get(name)
            if isinstance(fact, Presence) and isinstance(was, Presence) and not fact.task:
                fact.task = was.task
                for turn in part.records:
                    if isinstance(turn, Turn) and (turn.actor or turn.session) == fact.id:
                        turn.task = turn.task or was.task
        return facts

    def _parts(self, units: list[Unit], total: int, now: Millis) -> Iterator[Findings]:
        if not units:
            return
        parse, options = self.parser(), self.options(now)
        if total < PARALLEL_BYTES or (os.cpu_count() or 1) == 1:
            for unit in units:
                yield from parse(unit, options)
        else:
            from fleetglass.features.coding.sources.transcripts.parallel import parse_in_order

            yield from parse_in_order(parse, units, options)

    def _scan(self, changed: Changed) -> dict[str, list[File]]:
        roots, unit_of = [f"{root}/" for root in self.roots()], self._unit_by_path()
        beside = self.beside() if roots else None
        names = {unit_of(str(path)) for path in changed or () if path != beside}
        places = roots if changed is None else [p for name in names for p in self.places(name)]
        found: dict[str, list[File]] = defaultdict(list)
        for file in files_under(places, self.endings):
            found[unit_of(file.path)].append(file)
        if beside and (files := list(files_under([str(beside)], self.endings))):
            found[BESIDE + beside.name] = files
        return {name: sorted(files) for name, files in found.items()}

    def _unit_by_path(self) -> Callable[[str], str]:
        roots = [f"{root}/" for root in self.roots()]

        def unit_of(path: str) -> str:
            # A client may also watch a file outside its roots.
            return self.unit_of(path.removeprefix(next(filter(path.startswith, roots), "")))

        return unit_of


@lru_cache(REPLIES_KEPT)
def _reply_in(source: type[Transcripts], file: File, is_subagent: bool) -> str:
    return source.reply_in(file.path, is_subagent)


def _age(unit: Unit) -> tuple[int, int, str]:
    """A guess at when it began. It may go on after it is copied, so its oldest file is first."""
    times = [file.modified_ns for file in unit.files]
    return min(times), max(times), unit.name


def _size(files: list[File]) -> int:
    return sum(file.size for file in files)
