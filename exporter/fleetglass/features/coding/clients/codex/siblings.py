"""Requests of different threads that look like one.

An old rollout has no response ids, so a request is known by its time, model and counts. That
makes a copied file count once, but two children that are given equal work can agree in all three.
"""

from collections.abc import Callable, Iterable, Mapping

import msgspec

from fleetglass.core.records.base import identity
from fleetglass.core.records.kinds import AnyRecord
from fleetglass.features.coding.clients.codex.notes import RolloutNotes
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.sources.transcripts.units import Findings

_STATE = msgspec.msgpack.Decoder(tuple[msgspec.Raw, RolloutNotes])


def tell_apart(
    part: Findings,
    owners: dict[int, str],
    find: Callable[[Iterable[int]], Mapping[int, AnyRecord | None]],
) -> None:
    """Give a child's request a key of its own if another thread has taken the usual one."""
    calls = [call for call in part.records if isinstance(call, ModelCall) and not call.response_id]
    if not (calls and (notes := _STATE.decode(part.state)[1]).is_child):
        return
    for key, stored in find(call.key for call in calls).items():
        if isinstance(stored, ModelCall):
            owners[key] = stored.actor or stored.session
    for call in calls:
        if owners.setdefault(call.key, notes.id) != notes.id:
            call.key = identity(f"call {call.key} {notes.id}")
