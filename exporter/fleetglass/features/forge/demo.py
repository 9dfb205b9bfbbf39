"""A Forge workspace: two agents that work through their logs, and one that cannot start."""

import json
from collections.abc import Iterator
from random import Random

from fleetglass.core.records.clock import HOUR, Millis
from fleetglass.demo import Part
from fleetglass.demo.writing import DEAD_PID, Write, play, stamp

# Of each agent, on average. They go on at the same pace.
PAST_TURNS = 84
BLOCK_RATE = 0.2
WORKERS = {
    "stock-counter": ("anthropic", "claude-sonnet-4-6", "http_request"),
    "ticket-sorter": ("openai", "gpt-5.4", "web_search"),
}
BROKEN = "notes-digest"
ERROR = "skill requirement not met: required env var NOTES_API_TOKEN is not set"


class ForgeDemo(Part):
    subfolder, setting = "forge", "FLEETGLASS_FORGE_WORKSPACES"

    def write(self, now: Millis) -> None:
        start, runtime = now - self.history, self.folder / BROKEN / ".forge"
        files = {
            runtime / "serve.json": json.dumps({"pid": DEAD_PID, "port": 9100}),
            runtime / "serve.log": f"Error: {ERROR}\n",
        }
        for id, (provider, model, _) in {**WORKERS, BROKEN: ("ollama", "llama3", "")}.items():
            files[self.folder / id / "forge.yaml"] = (
                f"agent_id: {self.prefix}{id}\nversion: 0.1.0\nframework: forge\n\n"
                f"model:\n  provider: {provider}\n  name: {model}\n"
            )
        play(Write(now - HOUR, path, text.encode()) for path, text in files.items())
        self._turns = {id: self._work(id, start) for id in WORKERS}
        self._next = {id: next(turns) for id, turns in self._turns.items()}
        self.advance(now)

    def advance(self, now: Millis) -> None:
        due = []
        for id, turns in self._turns.items():
            while self._next[id][-1].at <= now:
                due += self._next[id]
                self._next[id] = next(turns)
        play(due)

    def _work(self, id: str, at: Millis) -> Iterator[list[Write]]:
        random, log = Random(f"{self.seed} {id}"), self.folder / id / ".forge" / "serve.log"
        while True:
            at += int(random.expovariate(PAST_TURNS / self.history))
            turn = {"correlation_id": random.randbytes(8).hex(), "task_id": f"{id}-{at}000000"}
            writes = []
            for seq, (took, event) in enumerate(_events(id, random), 1):
                at += took
                line = {"ts": stamp(at), **event, "seq": seq, **turn, "duration_ms": took}
                writes.append(Write(at, log, json.dumps(line).encode() + b"\n"))
            yield writes


PART = ForgeDemo


def _events(id: str, random: Random) -> Iterator[tuple[Millis, dict[str, object]]]:
    provider, model, tool = WORKERS[id]

    def call() -> tuple[Millis, dict[str, object]]:
        used = {
            "input_tokens": random.randint(2000, 9000),
            "output_tokens": random.randint(40, 600),
        }
        about = {"event": "llm_call", "provider": provider, "model": model}
        return random.randint(800, 4000), {**about, **used}

    yield 0, {"event": "session_start"}
    yield call()
    yield 0, {"event": "tool_exec", "fields": {"tool": tool, "phase": "start"}}
    ending = {"tool": tool, "phase": "end"}
    if random.random() < BLOCK_RATE:
        yield 0, {"event": "egress_blocked", "fields": {"domain": "prices.example.com"}}
        ending["error"] = "egress blocked: prices.example.com is not in the allowlist"
    yield random.randint(5, 900), {"event": "tool_exec", "fields": ending}
    yield call()
    yield 0, {"event": "invocation_complete"}
