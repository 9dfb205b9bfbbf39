"""Where each open goal stands, and what holds it up."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from fleetglass.core.records.clock import Millis
from fleetglass.features.gardens.records.garden import CONVERSE, GardenConversation, GardenRun, Goal


class Bucket(StrEnum):
    """In the order in which they are shown."""

    RUNNING = "running"
    ACTIVE = "active"
    ELIGIBLE = "eligible"
    BLOCKED = "blocked"


class Blocked(StrEnum):
    """In order of precedence."""

    UNASSIGNED = "unassigned"
    DEPENDENCY = "dependency"
    NOT_BEFORE = "not_before"
    CONVERSATION_HOP = "conversation_hop"
    PLANT_BUSY = "plant_busy"


class GoalStanding(NamedTuple):
    goal: Goal
    bucket: Bucket
    blocked: Blocked | None
    # Its latest running run, or else its latest run.
    run: GardenRun | None
    # For an eligible goal: when the last thing that held it up ended.
    eligible_since: Millis | None = None


# A plant, and whether it converses: it can run one goal of each sort at a time.
Lane = tuple[str, bool]

_BUCKETS = {bucket: place for place, bucket in enumerate(Bucket)}


def standings(
    goals: Sequence[Goal],
    runs: Sequence[GardenRun],
    conversations: Mapping[str, GardenConversation],
    now: Millis,
) -> list[GoalStanding]:
    """By bucket, then the oldest first."""
    ids, plants = {goal.id for goal in goals}, {goal.agent for goal in goals}
    runs = [run for run in runs if run.goal in ids or run.plant in plants]
    current = {run.goal: run for run in sorted((r for r in runs if r.goal in ids), key=recency)}
    busy = {(run.plant, run.converses) for run in runs if run.running}
    freed: dict[Lane, Millis] = {}
    for run in runs:
        lane = run.plant, run.converses
        freed[lane] = max(freed.get(lane, 0), run.completed or 0)

    def standing(goal: Goal) -> GoalStanding:
        run, lane = current.get(goal.id), (goal.agent, goal.kind == CONVERSE)
        if goal.state != "queued":
            bucket = Bucket.RUNNING if goal.state == "running" else Bucket.ACTIVE
            return GoalStanding(goal, bucket, None, run)
        talk = conversations.get(goal.conversation) if lane[1] and not goal.is_hop else None
        if blocked := _blocked(goal, bool(talk and talk.hopping), lane in busy, now):
            return GoalStanding(goal, Bucket.BLOCKED, blocked, run)
        hopped = talk.last_checkpoint if talk else None
        ended = (goal.created, goal.not_before, goal.released, freed.get(lane), hopped)
        return GoalStanding(
            goal, Bucket.ELIGIBLE, None, run, max(filter(None, ended), default=None)
        )

    return sorted(
        map(standing, goals),
        key=lambda each: (_BUCKETS[each.bucket], each.goal.created or 0, each.goal.id),
    )


def recency(run: GardenRun) -> tuple[bool, Millis, str]:
    return run.running, run.completed or run.started or 0, run.id


def dispatch_order(all_goals: Iterable[GoalStanding]) -> dict[str, list[Goal]]:
    """The eligible goals of each lane, in the order in which the coordinator takes them."""
    eligible = [each.goal for each in all_goals if each.bucket is Bucket.ELIGIBLE]
    lanes: dict[str, list[Goal]] = {"normal": [], CONVERSE: []}
    for goal in sorted(eligible, key=lambda goal: (-goal.rank, goal.created or 0)):
        lanes[CONVERSE if goal.kind == CONVERSE else "normal"].append(goal)
    return lanes


def first_due(goals: Iterable[Goal]) -> Millis:
    """The earliest time at which any goal may run. One can wait for another's start time."""
    due: dict[int, Millis] = {}
    for goal in sorted(goals, key=lambda goal: (goal.created or 0, len(goal.waits_for))):
        waits = [goal.not_before or 0, *(due.get(other, 0) for other in goal.waits_for)]
        due[goal.key] = max(waits) if goal.state == "queued" else 0
    return min(due.values(), default=0)


def _blocked(goal: Goal, hopping: bool, plant_busy: bool, now: Millis) -> Blocked | None:
    if not goal.agent:
        return Blocked.UNASSIGNED
    if goal.waits_for:
        return Blocked.DEPENDENCY
    if (goal.not_before or 0) > now:
        return Blocked.NOT_BEFORE
    if hopping:
        return Blocked.CONVERSATION_HOP
    return Blocked.PLANT_BUSY if plant_busy else None
