"""The demo's queue, backlog, handoffs and discoveries."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from heapq import heappop, heappush
from pathlib import Path
from random import Random
from typing import NamedTuple

from fleetglass.core.records.clock import DAY, HOUR, MINUTE, SECOND, Millis
from fleetglass.features.work.demo import texts
from fleetglass.features.work.demo.texts import Errand

HISTORY = 7 * DAY
# From when the demo is written, items arrive this often, which keeps it moving.
BUSY_PAUSE = 40 * SECOND
# Earlier pauses are longer by this share of their age: few files, yet no step in a chart.
SLOWING = 1 / 120
WAITS = {"high": 20 * SECOND, "medium": 2 * MINUTE, "low": 6 * MINUTE}
FAILURE_RATE = 0.06
HANDOFF_TIMEOUT = 30 * MINUTE


class Item(NamedTuple):
    id: str
    errand: Errand
    priority: str
    created: Millis
    started: Millis
    ended: Millis
    fails: bool = False


class Work:
    """Several can share a folder, if each has its own `prefix` for its items' names."""

    def __init__(
        self, folder: Path, seed: int, history: Millis = HISTORY, prefix: str = ""
    ) -> None:
        self.folder, self.seed, self.history, self.prefix = folder, seed, history, prefix
        self._arrivals: Iterator[Item] = iter(())
        # Each item's next move: when, and into which state.
        self._moves: list[tuple[Millis, str, Item]] = []

    def environment(self) -> dict[str, str]:
        return {"FLEETGLASS_AGENTS_DIR": str(self.folder)}

    def write(self, now: Millis) -> None:
        self._write_discoveries(now)
        if not self.prefix:
            self._write_backlog(now)
            self._add_troubles(now)
        self._arrivals = self._items(now)
        self._admit_next()
        self.advance(now)

    def _add_troubles(self, now: Millis) -> None:
        """One of each: a job that never runs, a stuck item, and a handoff that never arrived."""
        self._add_neglected_job(now)
        began = now - 50 * MINUTE
        stuck = Item("q-reindex", texts.STUCK, "high", began - MINUTE, began, began)
        self._write_item(stuck, "running")
        lost = Item("h-advisory", texts.LOST, "medium", now - 2 * HOUR, now, now)
        self._append_handoff(lost, "pending", lost.created)

    def advance(self, now: Millis) -> None:
        while self._moves and self._moves[0][0] <= now:
            at, state, item = heappop(self._moves)
            if item.errand.sender:
                self._append_handoff(item, state, at)
            self._write_item(item, state)
            if state == "pending":
                heappush(self._moves, (item.started, "running", item))
                self._admit_next()
            elif state == "running":
                heappush(self._moves, (item.ended, "failed" if item.fails else "done", item))

    def _admit_next(self) -> None:
        item = next(self._arrivals)
        heappush(self._moves, (item.created, "pending", item))

    def _items(self, written: Millis) -> Iterator[Item]:
        random, at, number = Random(f"{self.seed} work"), written - self.history, 1000
        while True:
            at += int(random.uniform(0.2, 1.8) * (BUSY_PAUSE + SLOWING * max(written - at, 0)))
            number, errand = number + 1, random.choice(texts.USUAL)
            priority = random.choices(list(WAITS), (2, 5, 3))[0]
            started = at + SECOND + int(WAITS[priority] * random.uniform(0.2, 2))
            ended = started + random.randint(20, 180) * SECOND
            name = f"{self.prefix}{'h' if errand.sender else 'q'}-{number}"
            yield Item(name, errand, priority, at, started, ended, random.random() < FAILURE_RATE)

    def _write_item(self, item: Item, state: str) -> None:
        said: dict[str, object] = {
            "id": item.id,
            "agent": item.errand.agent,
            "input": item.errand.request,
            "priority": item.priority,
            "created": _stamp(item.created),
            "status": state,
        }
        if item.errand.sender:
            said["params"] = {"source": "a2a-handoff", "handoff_id": item.id}
        if state != "pending":
            said["startedAt"] = _stamp(item.started)
        if state in ("done", "failed"):
            said |= {"completedAt": _stamp(item.ended), "result": _result(item)}
        self._path(f"queue/{state}/{item.id}.json").write_text(json.dumps(said, indent=2) + "\n")
        for earlier in {"pending", "running"} - {state}:
            (self.folder / "queue" / earlier / f"{item.id}.json").unlink(missing_ok=True)

    def _append_handoff(self, item: Item, state: str, at: Millis) -> None:
        event: dict[str, object] = {"id": item.id, "ts": _stamp(at), "status": state}
        if state == "pending":
            event |= {"from": item.errand.sender, "to": item.errand.agent}
            event |= {"skill": item.errand.skill, "timeout_sec": HANDOFF_TIMEOUT // SECOND}
        elif state == "running":
            name = f"logs/a2a-queue-worker-{_stamp(at)[:10]}.log"
            self._append(name, f"{_stamp(at)} END started=1", at)
        else:
            event["result"] = _result(item)
        self._append("shared-memory/handoffs.jsonl", json.dumps(event), at)

    def _write_backlog(self, now: Millis) -> None:
        for order, (name, title, fields) in enumerate(texts.IDEAS):
            created = now - (3 + 2 * order) * DAY
            head = f"{fields}\ncreated: {_stamp(created)[:10]}\norder: {order}"
            # A file's time says when its item ended.
            self._append(f"backlog/{name}.md", f"---\n{head}\n---\n\n# {title}", now - 3 * HOUR)

    def _write_discoveries(self, now: Millis) -> None:
        for hours, sender, to, topic, content in texts.DISCOVERIES:
            at = now - hours * HOUR
            found = {"ts": _stamp(at), "from": sender, "to": to, "topic": topic, "content": content}
            self._append("shared-memory/discoveries.jsonl", json.dumps(found), at)
        marks = {name: _stamp(now - hours * HOUR) for name, hours in texts.READ_UNTIL.items()}
        self._path("shared-memory/discovery-watermarks.json").write_text(json.dumps(marks) + "\n")

    def _add_neglected_job(self, now: Millis) -> None:
        path = self._path("scripts/schedule.json")
        schedule = json.loads(path.read_text()) if path.exists() else {"jobs": []}
        schedule["jobs"].append(texts.NEGLECTED_JOB)
        path.write_text(json.dumps(schedule, indent=2) + "\n")
        # Only slots since the schedule was last changed can be missed.
        os.utime(path, ((now - HISTORY) / SECOND,) * 2)

    def _append(self, name: str, line: str, at: Millis) -> None:
        with self._path(name).open("a") as file:
            file.write(line + "\n")
        os.utime(self.folder / name, (at / SECOND,) * 2)

    def _path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _result(item: Item) -> str:
    return item.errand.failure if item.fails else item.errand.result


def _stamp(at: Millis) -> str:
    return datetime.fromtimestamp(at // SECOND, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
