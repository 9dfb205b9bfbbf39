"""Taking an agent's report of its status. It reaches the ledger through the spool."""

import os
import threading
import time

import msgspec

from fleetglass.core.errors import Problem
from fleetglass.core.files.private_files import write_whole
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.privacy.cleaning import clean
from fleetglass.core.privacy.redaction import redact_name
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.hook_spool import FOLDER, STATUS, StatusReport
from fleetglass.features.coding.records.live import Presence
from fleetglass.features.coding.sources.hooks import Hooks, spool, status
from fleetglass.features.coding.sources.hooks.floor import Floor

# Reports are read within a second. So many wait only if the exporter cannot write its ledger.
MAX_WAITING = 1000


class StatusReports:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings = settings
        self._ledger = ledger
        self._lock = threading.Lock()
        # Those that the source has not yet taken from the spool.
        self._waiting: dict[spool.Spooled, StatusReport] = {}
        self._latest = 0

    def submit(self, report: StatusReport) -> Presence | None:
        """The agent as it will be once the report has been read, or None if that is skipped."""
        # The ledger knows an agent by its redacted id.
        report.agent = redact_name(report.agent)
        with self._lock:
            floor = self._floor_for(report.agent)
            if len(self._waiting) >= MAX_WAITING:
                raise Problem("Too many reports are waiting to be read. Try again shortly.")
            nanos = self._latest = max(time.time_ns(), self._latest + 1)
            path = self._settings.spool / FOLDER / f"{nanos}{STATUS}"
            content = msgspec.json.encode(report)
            file = spool.Spooled(nanos, str(path), len(content))
            if agent := self._apply(floor, file, report):
                write_whole(path, content)
                self._waiting[file] = report
                clean([agent], self._settings.content)
            return agent

    def _floor_for(self, id: str) -> Floor:
        # Files are looked for first. One that is gone by then is in the facts, and one that is
        # read meanwhile is applied twice, which leaves an agent as it was.
        self._waiting = {f: r for f, r in self._waiting.items() if os.path.exists(f.path)}
        with self._ledger.db.transaction():
            known = self._ledger.facts(Hooks.name).of_kind(Presence)
        floor = Floor(agent for agent in known if agent.id == id)
        for file, report in self._waiting.items():
            if report.agent == id:
                self._apply(floor, file, report)
        return floor

    def _apply(self, floor: Floor, file: spool.Spooled, report: StatusReport) -> Presence | None:
        floor.now, floor.origin = file.at, file.stamp
        return status.apply(floor, report, self._ledger.machine)
