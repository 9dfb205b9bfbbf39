"""Reading the sources into the ledger, a batch at a time, most urgent first."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fleetglass.core.errors import explain, printable
from fleetglass.core.ledger.ledger import Ledger, Reading
from fleetglass.core.pipeline.intake import Intake
from fleetglass.core.pipeline.intake_rules import Arrival
from fleetglass.core.pipeline.registry import SOURCES, source_class
from fleetglass.core.pipeline.source import Batch, Memory, Source, Watch
from fleetglass.core.privacy.redaction import redact_name
from fleetglass.core.records.base import identity
from fleetglass.core.records.clock import MINUTE, Millis
from fleetglass.core.settings import Settings

log = logging.getLogger("fleetglass")

# A reading that found nothing is noted at most this often, to leave an idle disk alone.
FRESHNESS = MINUTE


@dataclass
class _Turn:
    """One source, and what it is waiting to read."""

    source: Source[Any]
    # When an earlier process read it to its end; zero while all that it holds is history.
    last_read: Millis = 0
    rescanned: Millis = 0
    rescan: bool = True
    changed: set[Path] = field(default_factory=set)
    batches: Iterator[Batch[Any]] | None = None
    caught_up: bool = False
    progress: float = 0

    @cached_property
    def watches(self) -> list[Watch]:
        """Kept between readings: asking every second was a third of an idle exporter's work."""
        # Reading it fails in the same way, which is reported and spares the other sources.
        with suppress(OSError):
            return self.source.watches()
        return []

    @property
    def folders(self) -> frozenset[int]:
        return frozenset(identity(str(watch.folder)) for watch in self.watches)

    def forget_watches(self) -> None:
        self.__dict__.pop("watches", None)


class Reader:
    def __init__(self, settings: Settings, ledger: Ledger, only: Collection[str] = SOURCES) -> None:
        self._ledger = ledger
        self._intake = Intake(settings, ledger)
        self._turns: dict[str, _Turn] = {}
        for kind in (source_class(name) for name in SOURCES if name in only):
            positions = ledger.positions(kind.name, kind.position_type)
            memory = Memory(ledger.machine, positions, ledger.facts(kind.name), ledger.records.find)
            turn = self._turns[kind.name] = _Turn(kind(settings, memory))
            reading = ledger.readings.get(kind.name, Reading())
            # What lies in a folder that has only now been named is history too.
            if positions and (reading.folders is None or turn.folders <= reading.folders):
                turn.last_read = reading.finished
        self._started = False
        self._reported: set[str] = set()
        with ledger.db.transaction():
            for turn in self._turns.values():
                self._note(turn, importing=True)

    @property
    def busy(self) -> tuple[str, float] | None:
        """What is being read, and how far that has come."""
        turn = next((turn for turn in self._turns.values() if turn.batches), None)
        return (f"Reading {turn.source.name}", turn.progress) if turn else None

    def watches(self) -> list[Watch]:
        return [watch for turn in self._turns.values() for watch in turn.watches]

    def notice(self, paths: Collection[Path] | None) -> None:
        """Files have changed; with None, any may have."""
        for turn in self._turns.values():
            if paths is None:
                turn.rescan = True
            else:
                turn.changed.update(p for p in paths if any(w.covers(p) for w in turn.watches))

    def schedule_rescans(self, now: Millis) -> None:
        for turn in self._turns.values():
            turn.rescan |= not 0 <= now - turn.rescanned < turn.source.rescan

    def correct(self, now: Millis) -> None:
        """Once, before any source is read: new prices, and the upgrade from an earlier release."""
        self._ledger.db.require_sound()
        if not self._started:
            if self._ledger.upgrades:
                log.info("Upgrading the ledger, which happens once.")
            for rules in self._intake.rules:
                rules.start(now)
            self._started = True

    def step(self, now: Millis) -> bool:
        """Do one piece of work. False when there is none left."""
        self.correct(now)
        caught_up = [name for name, turn in self._turns.items() if turn.caught_up]
        for rules in self._intake.rules:
            rules.before_reading(caught_up)
        for turn in self._turns.values():
            if turn.batches or turn.rescan or turn.changed:
                self._read(turn, now)
                return True
        return self._intake.follow_up(now)

    def _read(self, turn: _Turn, now: Millis) -> None:
        name = turn.source.name
        # Whatever goes wrong in one source, the others go on.
        try:
            if turn.batches is None:
                turn.rescan |= bool(self._ledger.readings[name].error)
                turn.batches = turn.source.read(None if turn.rescan else turn.changed, now)
                turn.rescanned = now if turn.rescan else turn.rescanned
                turn.rescan, turn.changed, turn.progress = False, set(), 0
            if (batch := next(turn.batches, None)) is None:
                self._finish(turn, now)
                return
            turn.progress = batch.progress
            if batch.records:
                self._read_to_the_end(turn.source.after, now)
            after = now if turn.caught_up else turn.last_read
            with self._ledger.db.transaction():
                flaws = self._intake.commit(
                    Arrival(name, batch, now, after, self._looked(turn, now))
                )
                if batch.progress < 1:
                    self._note(turn, importing=True)
            for flaw in flaws:
                log.warning("%s: %s", printable(flaw.file), printable(flaw.cause))
                self._note(turn, errors=self._ledger.readings[name].errors + 1)
        except Exception as error:
            turn.batches, reading = None, self._ledger.readings[name]
            message = redact_name(explain(error))
            if message != reading.error or name not in self._reported:
                self._reported.add(name)
                log.error("Cannot read %s: %s", name, message)
            self._note(turn, error=message, errors=reading.errors + 1, importing=False)

    def _looked(self, turn: _Turn, now: Millis) -> Millis:
        """When a source's present folders were last read to their end, if ever."""
        reading = self._ledger.readings[turn.source.name]
        if reading.finished > now:
            # The clock was wrong then, and would make all that is new look old.
            return 0
        return reading.finished if turn.folders <= (reading.folders or set()) else 0

    def _read_to_the_end(self, names: Iterable[str], now: Millis) -> None:
        for name in names:
            turn = self._turns[name]
            turn.rescan = True
            while turn.batches or turn.rescan:
                self._read(turn, now)

    def _finish(self, turn: _Turn, now: Millis) -> None:
        turn.batches, turn.caught_up = None, True
        # The first runs in a new layout move the folders of other sources too.
        moved = turn.source.watches() != turn.watches
        for each in self._turns.values() if moved else ():
            each.forget_watches()
        reading = self._ledger.readings[turn.source.name]
        if reading.importing or reading.error or abs(now - reading.finished) >= FRESHNESS:
            self._note(turn, finished=now, error="", importing=False, folders=turn.folders)

    def _note(self, turn: _Turn, **changes: Any) -> None:
        readings, name = self._ledger.readings, turn.source.name
        readings.put({name: replace(readings.get(name, Reading()), **changes)})
