"""Codex rollouts to write. Times are milliseconds after START.

lead = Rollout(folder).turn(0).request(2000, 100).done(3000)
fork = Rollout(folder, "fork", 9000, forked_from_id=lead.id).copy(lead, 9000)
"""

import json
from pathlib import Path
from uuid import UUID

from tests.transcripts import START, append, iso, totals

CAPTURES = Path(__file__).parent / "samples" / "codex"


def uuid7(after, number=0):
    return str(UUID(int=(START + after) << 80 | 0x7000_8000 << 48 | number))


def spawned_by(parent, **more):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent, **more}}}


def tokens(seen):
    total = totals(seen)
    return tuple(total[f"{kind}_tokens"] for kind in ("input", "cache_read", "output"))


class Rollout:
    def __init__(self, folder, id="parent", after=0, **header):
        self.id, self.total, self.lines = id, 0, []
        self.path = folder / "sessions" / "2026" / f"rollout-2026-03-09T12-00-00-{id}.jsonl"
        self.line(after, "session_meta", id=id, cwd="/work/shop", **header)

    def line(self, after, kind, **payload):
        at = START + after
        self.lines.append((kind, payload))
        append(self.path, {"timestamp": iso(at), "type": kind, "payload": payload}, at)
        return self

    def event(self, after, type, **payload):
        return self.line(after, "event_msg", type=type, **payload)

    def turn(self, after, ids=True, **started):
        """Old versions have no `task_started`, and so no ids."""
        if ids:
            self.event(after, "task_started", turn_id=uuid7(after), **started)
        self.event(after, "user_message", message="Go on")
        return self.line(after, "turn_context", model="gpt-5.4")

    def done(self, after, **payload):
        return self.event(after, "task_complete", **payload)

    def count(self, after, limit=None, **usages):
        info = {
            f"{name}_token_usage": {"input_tokens": i, "cached_input_tokens": c, "output_tokens": o}
            for name, (i, c, o) in usages.items()
        }
        return self.event(after, "token_count", info=info or None, rate_limits={"limit_id": limit})

    def request(self, after, sent):
        self.total += sent
        return self.count(after, last=(sent, 0, 0), total=(self.total, 0, 0))

    def call(self, after, name="shell", id=None, **arguments):
        self.call_id = id or f"call_{uuid7(after)}"
        call = {"name": name, "call_id": self.call_id, "arguments": json.dumps(arguments)}
        return self.line(after, "response_item", type="function_call", **call)

    def output(self, after, output="", id=None):
        result = {"call_id": id or self.call_id, "output": output}
        return self.line(after, "response_item", type="function_call_output", **result)

    def copy(self, parent, after, step=0, each=lambda after: None):
        """The parent's lines, `step` apart. `self.copied` is when the last was written."""
        for number, (kind, payload) in enumerate(parent.lines):
            self.copied = after + number * step
            self.line(self.copied, kind, **payload)
            each(self.copied)
        self.total = parent.total
        return self
