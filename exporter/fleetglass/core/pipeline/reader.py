"""Reading the sources into the ledger, a batch at a time, most urgent first."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from fleetglass.core.errors import explain
from fleetglass.core.ledger.ledger import Ledger, ReadStatus, is_save_due
from fleetglass.core.messages import announce
from fleetglass.core.pipeline.absent import AbsentSources, identities
from fleetglass.core.pipeline.intake import Intake
from fleetglass.core.pipeline.intake_rules import Arrival
from fleetglass.core.pipeline.registry import SOURCES, source_class
from fleetglass.core.pipeline.source import Batch, Memory, Source, Watch, if_accessible
from fleetglass.core.privacy.redaction import redact_name
from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.core.settings import Settings

# How soon a client that is run for the first time is noticed.
ABSENT_INTERVAL: Millis = 3 * SECOND


class _SourceState(msgspec.Struct, dict=True):
    """One source, and what it is waiting to read."""

    source: Source[Any]
    # When an earlier process read it to its end; zero while all that it holds is history.
    last_read: Millis = 0
    rescanned: Millis = 0
    rescan: bool = True
    changed: set[Path] = set()
    batches: Iterator[Batch[Any]] | None = None
    caught_up: bool = False
    progress: float = 0

    @cached_property
    def watches(self) -> list[Watch]:
        """Kept between readings: asking every second was a third of an idle exporter's work."""
        return list(if_accessible(self.source.watches))

    @property
    def folders(self) -> frozenset[int]:
        return identities(watch.folder for watch in self.watches)

    def forget_watches(self) -> None:
        self.__dict__.pop("watches", None)


class Reader:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        only: Collection[str] = SOURCES,
        usage_only: bool = False,
    ) -> None:
        """With `usage_only`, sources whose detail can wait leave it to the next full reader."""
        self._settings, self._ledger, self._usage_only = settings, ledger, usage_only
        self._intake = Intake(settings, ledger, usage_only)
        wanted = [source for name, source in SOURCES.items() if name in only]
        self._absent = AbsentSources(settings, ledger, wanted)
        self._looked_for_absent: Millis = 0
        self._is_look_due = True
        self._states: dict[str, _SourceState] = {}
        self._started = False
        self._reported: set[str] = set()
        with ledger.db.transaction(durable=False):
            for source in wanted:
                if source.name not in self._absent:
                    self._begin(source.name)

    def _begin(self, name: str) -> _SourceState:
        ledger, kind = self._ledger, source_class(name)
        status = ledger.read_status.get(name, ReadStatus())
        positions = ledger.positions(name, kind.position_type)
        if usage_only := self._usage_only and kind.detail_can_wait:
            full, positions = positions, ledger.usage_positions(name, kind.position_type)
            if status.detail_finished is None:
                positions.replace(full)
        facts, find = ledger.facts(name), ledger.records.find
        memory = Memory(ledger.machine, positions, facts, find, usage_only)
        state = self._states[name] = _SourceState(kind(self._settings, memory))
        # Everything in a folder that was added since then counts as history.
        if positions and (status.folders is None or state.folders <= status.folders):
            state.last_read = status.finished
        detail_finished = state.last_read
        if status.detail_finished is not None:
            detail_finished = min(detail_finished, status.detail_finished)
        if usage_only:
            self._update_status(state, detail_finished=detail_finished)
        else:
            state.last_read = detail_finished
        self._update_status(state, importing=True, absent=False)
        return state

    def _look_for_absent(self, now: Millis) -> None:
        if appeared := self._absent.appeared():
            for name in appeared:
                # What appears while we watch is new, and not history.
                self._begin(name).last_read = self._looked_for_absent
            self._states = {name: self._states[name] for name in SOURCES if name in self._states}
        self._absent.note(now)
        self._looked_for_absent, self._is_look_due = now, False

    @property
    def busy(self) -> tuple[str, float] | None:
        """What is being read, and how far that has come."""
        state = next((state for state in self._states.values() if state.batches), None)
        return (f"Reading {state.source.name}", state.progress) if state else None

    def watches(self) -> list[Watch]:
        return [watch for state in self._states.values() for watch in state.watches]

    def notice(self, paths: Collection[Path] | None) -> None:
        """Files have changed; with None, any may have."""
        self._is_look_due |= paths is None
        for state in self._states.values():
            if paths is None:
                state.rescan = True
            else:
                state.changed.update(p for p in paths if any(w.covers(p) for w in state.watches))

    def schedule_rescans(self, now: Millis) -> None:
        self._is_look_due |= not 0 <= now - self._looked_for_absent < ABSENT_INTERVAL
        for state in self._states.values():
            state.rescan |= not 0 <= now - state.rescanned < state.source.rescan

    def correct(self, now: Millis) -> None:
        """Once, before any source is read: new prices, and the upgrade from an earlier release."""
        self._ledger.db.require_sound()
        if not self._started:
            if self._ledger.upgrades:
                announce("Upgrading the ledger, which happens once.")
            for rules in self._intake.rules:
                rules.start(now)
            self._started = True

    def step(self, now: Millis) -> bool:
        """Do one piece of work. False when there is none left."""
        self.correct(now)
        if self._is_look_due:
            self._look_for_absent(now)
        caught_up = [name for name, state in self._states.items() if state.caught_up]
        for rules in self._intake.rules:
            rules.before_reading(caught_up)
        for state in self._states.values():
            if state.batches or state.rescan or state.changed:
                self._read(state, now)
                return True
        return self._intake.follow_up(now)

    def _read(self, state: _SourceState, now: Millis) -> None:
        name = state.source.name
        # Whatever goes wrong in one source, the others go on.
        try:
            if state.batches is None:
                state.rescan |= bool(self._ledger.read_status[name].error)
                state.batches = state.source.read(None if state.rescan else state.changed, now)
                state.rescanned = now if state.rescan else state.rescanned
                state.rescan, state.changed, state.progress = False, set(), 0
            if (batch := next(state.batches, None)) is None:
                self._finish(state, now)
                return
            state.progress = batch.progress
            if batch.records:
                self._read_to_the_end(state.source.after, now)
            after = now if state.caught_up else state.last_read
            usage_only = state.source.memory.usage_only
            # Usage alone is neither sent nor deleted at its source, so it can be read again.
            with self._ledger.db.transaction(durable=not usage_only):
                arrival = Arrival(name, batch, now, after, self._last_read(state, now), usage_only)
                flaws = self._intake.commit(arrival)
                if batch.progress < 1:
                    self._update_status(state, importing=True)
            for flaw in flaws:
                announce(f"{flaw.file}: {flaw.cause}")
                self._update_status(state, errors=self._ledger.read_status[name].errors + 1)
        except Exception as error:
            state.batches, status = None, self._ledger.read_status[name]
            message = redact_name(explain(error))
            if message != status.error or name not in self._reported:
                self._reported.add(name)
                announce(f"Cannot read {name}: {message}")
            self._update_status(state, error=message, errors=status.errors + 1, importing=False)

    def _last_read(self, state: _SourceState, now: Millis) -> Millis:
        """When a source's present folders were last read to their end, if ever."""
        status = self._ledger.read_status[state.source.name]
        if status.finished > now:
            # The clock was wrong then, and would make all that is new look old.
            return 0
        return status.finished if state.folders <= (status.folders or set()) else 0

    def _read_to_the_end(self, names: Iterable[str], now: Millis) -> None:
        for name in names:
            state = self._states[name]
            state.rescan = True
            while state.batches or state.rescan:
                self._read(state, now)

    def _finish(self, state: _SourceState, now: Millis) -> None:
        state.batches, state.caught_up = None, True
        # When one source's folders move, as in a new layout of a fleet, others' may have too.
        if list(if_accessible(state.source.watches)) != state.watches:
            for each in self._states.values():
                each.forget_watches()
        status = self._ledger.read_status[state.source.name]
        if status.detail_finished is not None and not state.source.memory.usage_only:
            with self._ledger.db.transaction():
                self._ledger.usage_positions(state.source.name).replace({})
                self._update_status(state, detail_finished=None)
        if status.importing or status.error or is_save_due(status.finished, now):
            self._update_status(
                state, finished=now, error="", importing=False, folders=state.folders
            )

    def _update_status(self, state: _SourceState, **changes: Any) -> None:
        statuses, name = self._ledger.read_status, state.source.name
        with self._ledger.db.transaction(durable=False):
            statuses.put({name: replace(statuses.get(name, ReadStatus()), **changes)})
