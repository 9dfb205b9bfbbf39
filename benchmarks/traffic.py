"""Single things that happen in a fleet, each written as having ended by a given moment."""

import json
import os
from itertools import count
from pathlib import Path
from random import Random

from msgspec.json import encode

from benchmarks.generator import append, stamp
from fleetglass.core.records.clock import HOUR, MINUTE, SECOND, Millis
from fleetglass.demo.writing import Write, play
from fleetglass.features.coding.demo import codex_session, ordinary
from fleetglass.features.coding.demo.claude_session import ClaudeSession
from fleetglass.features.coding.demo.projects import PROJECTS
from fleetglass.features.gardens.demo.garden_files import GardenFiles
from fleetglass.features.jobs.records import spooled
from tests.fleets import Fleet, framed, row

AGENT = "inbox-triage"
JOBS = [f"{AGENT}-{number}" for number in range(5)]
FAILURE_RATE = 0.05
OUTPUT_LINES = 8


class Traffic:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._random, self._numbers = folder, Random(seed), count(1)
        self._fleet, self._spool = Fleet(folder / "agents"), folder / "state" / "spool"
        self.variables = {
            "FLEETGLASS_MACHINE": "bench",
            "FLEETGLASS_HOME": str(folder / "state"),
            "FLEETGLASS_AGENTS_DIR": str(folder / "agents"),
            "FLEETGLASS_GARDENS": str(folder / "garden"),
            "FLEETGLASS_GEMINI_DIR": str(folder / "gemini"),
            "CLAUDE_CONFIG_DIR": str(folder / "claude"),
            "CODEX_HOME": str(folder / "codex"),
        }

    def run(self, at: Millis) -> None:
        job, code = self._random.choice(JOBS), int(self._random.random() < FAILURE_RATE)
        started = stamp(at / SECOND - 1, "%Y-%m-%d %H:%M:%S")
        log = f"logs/{job}-{started[:10]}.log"
        lines = [f"ticket {self._random.getrandbits(32)} done" for _ in range(OUTPUT_LINES)]
        text = framed(job, started, *lines, code=code)
        play([Write(at, self._fleet.folder / log, text.encode())])
        self._fleet.insert(row(job, started, 0, code, log))

    def recorded_run(self, at: Millis) -> None:
        stem = self._spool / spooled.FOLDER / self._random.randbytes(16).hex()
        begun = spooled.RunStart("backup", at - SECOND, "backup", self._random.randbytes(8).hex())
        files = {
            ".start": encode(begun),
            ".log": b"saved\n",
            ".end": encode(spooled.RunEnd(500, 0)),
        }
        play(Write(at, stem.with_suffix(suffix), content) for suffix, content in files.items())

    def claude_session(self, at: Millis) -> str:
        def starting(start: Millis) -> ClaudeSession:
            folders = self._folder / "claude", self._spool
            return ClaudeSession(folders, project, start, Random(seed), watched=True)

        project, seed = self._random.choice(list(PROJECTS)), self._random.random()
        # A rehearsal tells how long it takes.
        session = starting(2 * at - max(write.at for write in ordinary(starting(at))))
        play(ordinary(session))
        return session.id

    def codex_session(self, at: Millis) -> None:
        project = self._random.choice(list(PROJECTS))
        play(codex_session.rollout(self._folder / "codex", project, at - HOUR, self._random))

    def gemini_session(self, at: Millis) -> None:
        id, when = f"gemini-{next(self._numbers)}", stamp(at / SECOND)
        reply = {"type": "gemini", "id": id, "timestamp": when, "content": "Done."}
        reply |= {"model": "gemini-2.5-pro"}
        said = {"sessionId": id, "messages": [{**reply, "tokens": {"input": 900, "output": 40}}]}
        self._save(f"gemini/tmp/shop/chats/session-{id}.json", json.dumps(said), at)

    def waiting_item(self, at: Millis) -> str:
        return self._item("pending", at)

    def closed_item(self, at: Millis, state: str = "done") -> str:
        times = {"startedAt": stamp(at / SECOND - 30), "completedAt": stamp(at / SECOND)}
        return self._item(state, at - MINUTE, result="41 relabelled", **times)

    def handoff(self, at: Millis) -> None:
        id, log = f"handoff-{next(self._numbers)}", "agents/shared-memory/handoffs.jsonl"
        asked = {"id": id, "ts": stamp(at / SECOND - 60), "status": "pending", "from": "data-sync"}
        ended = {"id": id, "ts": stamp(at / SECOND), "status": "done"}
        append(self._folder / log, asked | {"to": AGENT}, ended)

    def discovery(self, at: Millis) -> None:
        found = {"ts": stamp(at / SECOND), "from": AGENT, "topic": "billing"}
        found["content"] = f"Ticket {next(self._numbers)} is a duplicate."
        append(self._folder / "agents/shared-memory/discoveries.jsonl", found)

    def idea(self, at: Millis) -> str:
        name, head = f"idea-{next(self._numbers)}.md", f"created: {stamp(at / SECOND)[:10]}"
        self._save(f"agents/backlog/{name}", f"---\n{head}\n---\n\n# Sort {name} out\n", at)
        self._save(f"agents/backlog/review-notes/{name}", "---\nstatus: pending-review\n---\n", at)
        return name

    def pipe(self, at: Millis) -> None:
        step = {
            "agent": AGENT,
            "status": "done",
            "output": "Sorted. " * 100,
            "started": at / SECOND,
        }
        job = {"status": "done", "steps": [step] * 3, "prompt": "Sort the tickets."}
        self._save(f"agents/pipe-jobs/pipe-{next(self._numbers)}.json", json.dumps(job), at)

    def goal(self, at: Millis) -> None:
        files, began = GardenFiles(self._folder / "garden"), at - MINUTE
        goal = files.submit(began, f"{next(self._numbers)}-chore", assigned_to="gardener")
        cost = {"source": "provider", "input_tokens": 9000, "output_tokens": 300}
        files.finish(at, goal, files.start(began, goal), "success", cost)
        files.close(at, goal, "success")

    def _item(self, state: str, at: Millis, **more: str) -> str:
        id = f"item-{next(self._numbers)}"
        said = {"id": id, "agent": AGENT, "input": "Relabel the billing tickets", "status": state}
        said |= {"created": stamp(at / SECOND), **more}
        self._save(f"agents/queue/{state}/{id}.json", json.dumps(said), at)
        return id

    def _save(self, name: str, text: str, at: Millis) -> None:
        play([Write(at, self._folder / name, os.fsencode(text))])
