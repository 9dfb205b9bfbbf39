"""A handoff, put together from its events."""

from dataclasses import dataclass
from typing import Any

from fleetglass.core.files.json_values import text
from fleetglass.core.records.base import trace_ids
from fleetglass.core.records.clock import MINUTE, Millis
from fleetglass.features.work.records.handoffs import Handoff, handoff_key
from fleetglass.features.work.records.items import Board, FinishedWork
from fleetglass.features.work.sources.work_fields import seconds

DEFAULT_TIMEOUT = 10 * MINUTE
ENDINGS = ("done", "failed", "canceled")


@dataclass(slots=True)
class HandoffState:
    id: str
    status: str = "pending"
    updated: Millis = 0
    requested: Millis = 0
    timeout: Millis = DEFAULT_TIMEOUT
    started: Millis | None = None
    sender: str = ""
    agent: str = ""
    skill: str = ""
    thread: str = ""
    endings: int = 0

    def add(self, at: Millis, said: dict[str, Any], machine: str) -> FinishedWork | None:
        """Take in an event. Returns the ending that it brings, if it does."""
        # A reply swaps `from` and `to`, so only the request says who asked whom.
        if not self.requested or said.get("timeout_sec") is not None:
            self.requested = at
            self.timeout = seconds(said.get("timeout_sec")) or DEFAULT_TIMEOUT
            self.sender, self.agent = text(said.get("from")), text(said.get("to"))
            self.skill = text(said.get("skill"))
        self.thread = text(said.get("trace_id")) or self.thread
        status = text(said.get("status")).lower().replace("cancelled", "canceled") or self.status
        if at < self.updated:
            return None
        was, self.status, self.updated = self.status, status, at
        if status == was:
            return None
        if status not in ENDINGS:
            self.started = at if status == "running" else None
            return None
        key = handoff_key(self.id, self.endings)
        self.endings += 1
        about = Board.HANDOFF, "", self.id, status, self.agent, self.skill
        return FinishedWork(
            key,
            at,
            *about,
            self.requested,
            self.started,
            *trace_ids(machine, key),
            result=text(said.get("result")),
            sender=self.sender,
            thread=self.thread,
        )

    def fact(self) -> Handoff:
        about = Board.HANDOFF, "", self.id, self.status, "", self.agent, self.skill
        due = self.requested + self.timeout
        return Handoff(
            *about, self.requested, self.started, self.sender, due, self.updated, self.thread
        )
