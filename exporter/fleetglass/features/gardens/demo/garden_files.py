"""Writing a garden's files as its coordinator does: a record first, and then its event."""

from typing import Any

from fleetglass.core.records.clock import Millis
from fleetglass.demo.writing import FileWriter, stamp

Fields = dict[str, Any]


class GardenFiles(FileWriter):
    """Its path is the garden's runtime root."""

    def event(self, at: Millis, kind: str, **fields: object) -> None:
        line = {"ts": stamp(at), "type": kind, "actor": "system", **fields}
        self.append("events/coordinator.jsonl", line, at)

    def submit(self, at: Millis, id: str, **fields: object) -> Fields:
        goal: Fields = {"id": id, "status": "queued", "type": "build", "submitted_at": stamp(at)}
        goal |= {"submitted_by": "operator", "body": id, **fields}
        self.save(f"goals/{id}.json", goal, at)
        self._goal_event(at, "GoalSubmitted", goal)
        return goal

    def move(self, at: Millis, goal: Fields, status: str, **fields: object) -> None:
        step = {"from": goal["status"], "to": status}
        goal.update(status=status, **fields)
        self.save(f"goals/{goal['id']}.json", goal, at)
        self._goal_event(at, "GoalTransitioned", goal, **step)

    def close(self, at: Millis, goal: Fields, reason: str) -> None:
        self.move(at, goal, "closed", closed_reason=reason)
        self._goal_event(at, "GoalClosed", goal, goal_reason=reason)

    def start(self, at: Millis, goal: Fields, attempt: int = 1, **fields: object) -> Fields:
        run = {"id": f"{goal['id']}-r{attempt}", "goal": goal["id"], "plant": goal["assigned_to"]}
        run |= {"status": "running", "started_at": stamp(at), "driver": "codex", "model": "gpt-5.4"}
        self.move(at, goal, "dispatched")
        self.save(f"runs/{run['id']}/meta.json", run := run | fields, at)
        self._goal_event(at, "RunStarted", goal, run=run["id"])
        self.move(at, goal, "running")
        return run

    def output(self, at: Millis, run: Fields, **line: object) -> None:
        self.append(f"runs/{run['id']}/events.jsonl", line, at)

    def finish(self, at: Millis, goal: Fields, run: Fields, status: str, cost: Fields) -> None:
        run.update(status=status, completed_at=stamp(at), cost=cost)
        if status != "success":
            run["failure_reason"] = status
        self.save(f"runs/{run['id']}/meta.json", run, at)
        self._goal_event(at, "RunFinished", goal, run=run["id"], run_reason=status)

    def _goal_event(self, at: Millis, kind: str, about: Fields, **fields: object) -> None:
        if about.get("post_reply_hop"):
            fields["goal_subtype"] = "post_reply_hop"
        if "conversation_id" in about:
            fields["conversation_id"] = about["conversation_id"]
        self.event(at, kind, goal=about["id"], goal_type=about["type"], **fields)
