"""The trace and the span under which a subagent's turn goes."""

from fleetglass.core.records.base import identity, trace_ids
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.codex.family import Outline
from fleetglass.features.coding.clients.codex.notes import TurnOrigin
from fleetglass.features.coding.clients.codex.schema import Payload, minted, text
from fleetglass.features.coding.clients.codex.tools import arguments_of, call_id
from fleetglass.features.coding.sources.transcripts.thread import Thread


def take_hint(given: TurnOrigin, thread: Thread, kind: str, copied: Payload) -> None:
    """The copied history ends with the turn, and may hold the call, that spawned the subagent."""
    if kind == "task_started":
        given.turn, given.call = turn_key(text(copied.turn_id)) if minted(copied.turn_id) else 0, 0
    elif kind == "function_call" and copied.name == "spawn_agent":
        name = text(arguments_of(copied), "task_name")
        if name and identity(name) == given.task:
            given.call = identity(f"tool {call_id(thread.spawner, copied.call_id)}")


def next_assignment(was: TurnOrigin, thread: Thread, opening: Payload) -> TurnOrigin:
    """For the turn that a line opens. Only the first can have been hinted at by copied lines."""
    new = TurnOrigin(since=thread.turn.at or 0) if thread.turn else was
    named = opening.turn_attribution
    if turn := turn_key(text(named, "parent_turn_id")):
        new.call = new.call if turn == new.turn else 0
        new.turn, new.root_turn = turn, turn_key(text(named, "root_turn_id"))
    return new


def place(
    thread: Thread, given: TurnOrigin, at: Millis, parents: list[Outline], machine: str
) -> None:
    """Under the call that gave it the work, or else the turn in which that was made."""
    was = thread.trace_id, thread.parent
    calls = [call for parent in parents for call in parent.calls.get(thread.actor, ())]
    calls = [c for c in calls if given.since <= c.at <= at and given.turn in (0, c.turn)]
    turns = [turn for parent in parents for turn in parent.turns.values()]
    turns = [t for t in turns if (t.key == given.turn if given.turn else t.at <= at)]
    given.confirmed = bool(calls)
    if found := max(calls or turns, default=None):
        thread.parent = found.key if calls else given.call or found.key
        thread.trace_id = found.trace_id
    elif root := given.root_turn or (given.turn if thread.spawner == thread.session else 0):
        thread.trace_id, thread.parent = trace_ids(machine, root)[0], given.call or given.turn
    if thread.turn and thread.turn.trace_id != thread.trace_id:
        # A turn that is under way stays in the trace where its steps are.
        thread.trace_id, thread.parent = was


def turn_key(id: str) -> int:
    return identity(f"turn {id}") if id else 0
