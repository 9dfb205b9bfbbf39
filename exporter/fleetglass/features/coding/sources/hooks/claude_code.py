"""What each of Claude Code's events does to the floor."""

from collections.abc import Callable
from typing import Any

import msgspec

from fleetglass.core.records.base import identity, trace_ids
from fleetglass.core.records.clock import DAY
from fleetglass.features.coding.clients.claude_code import NAME as CLAUDE_CODE
from fleetglass.features.coding.records.activity import Ending
from fleetglass.features.coding.records.live import LEAD, OpenCall, Phase, Presence
from fleetglass.features.coding.records.sessions import Launch
from fleetglass.features.coding.sources.hooks.events import Event, Payload
from fleetglass.features.coding.sources.hooks.floor import Floor
from fleetglass.features.coding.sources.transcripts.names import tool_detail

_SPAWNING_TOOLS = ("Agent", "Task")
_DEFAULT_SUBAGENT = "general-purpose"
# How the client tells a lead that background work has ended. No user typed it.
_TASK_NOTIFICATION = "<task-notification>"
_PROMPTS = ("permission_prompt", "elicitation_dialog")


def apply(floor: Floor, event: Event, machine: str) -> None:
    payload = event.payload
    name, session = payload.hook_event_name, payload.session_id
    if not (handle := _HANDLERS.get(name)):
        return
    # Compaction and side questions stop subagents that never started.
    if name == "SubagentStop" and payload.agent_id not in floor.agents:
        return
    if session not in floor.agents:
        new = Presence(session, session, CLAUDE_CODE, "", LEAD, Phase.IDLE, floor.now)
        floor.place(floor.admit(new), payload.cwd)
    agent = lead = floor.agents[session]
    lead.pid = event.pid
    if event.caller != lead.caller:
        lead.caller, lead.trace_id = event.caller, event.caller[:16]
        key = identity(f"launch {session} {floor.origin}")
        floor.records.append(Launch(key, floor.now, session, event.caller[:16], event.caller[16:]))
    if not event.caller and payload.prompt_id and not payload.agent_id:
        lead.trace_id = _trace_id(machine, payload)
    if payload.agent_id:
        agent = _subagent(floor, lead, payload.agent_id, payload.agent_type or "")
    agent.seen, agent.pid = floor.now, event.pid
    trace_id = agent.trace_id or _trace_id(machine, payload)
    handle(floor, agent, payload, trace_id)


def _trace_id(machine: str, payload: Payload) -> bytes:
    return trace_ids(machine, identity(f"turn {payload.session_id} {payload.prompt_id or ''}"))[0]


def _subagent(floor: Floor, lead: Presence, id: str, kind: str) -> Presence:
    agent = floor.agents.get(id) or floor.admit(
        Presence(id, lead.session, lead.client, lead.project, kind, Phase.WORKING, floor.now)
    )
    agent.pid, agent.caller = lead.pid, lead.caller
    agent.trace_id = agent.trace_id or lead.trace_id
    return agent


def _session_start(floor: Floor, lead: Presence, payload: Payload, _: bytes) -> None:
    if payload.source == "compact":
        return
    floor.rest(lead, Phase.IDLE, Ending.LOST)
    lead.started = floor.now
    floor.note(lead, "session_started", payload.source)


def _session_end(floor: Floor, lead: Presence, payload: Payload, _: bytes) -> None:
    for agent in floor.sessions[lead.session].values():
        if agent is lead or agent.phase is not Phase.LOST:
            floor.leave(agent, Phase.GONE, payload.reason)
            floor.enter(agent, Phase.GONE)


def _prompt(floor: Floor, lead: Presence, payload: Payload, _: bytes) -> None:
    if not payload.prompt.startswith(_TASK_NOTIFICATION):
        # Older clients do not say that a request was refused, but it no longer holds the screen.
        for call in [call for call in floor.calls[lead.id].values() if call.asked]:
            floor.close(lead, call, Ending.INTERRUPTED)
        floor.note(lead, "prompt", text=payload.prompt)
    floor.work(lead)


def _tool_start(floor: Floor, agent: Presence, payload: Payload, trace_id: bytes) -> None:
    if payload.tool_use_id:
        floor.open(agent, _call(floor, agent, payload, trace_id))
    floor.work(agent)


def _permission(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    calls = floor.calls[agent.id].values()
    alike = [call for call in calls if call.tool == payload.tool_name and not call.asked]
    fingerprint = _fingerprint(payload)
    # Another hook may have rewritten the input since we saw it.
    matches = [call for call in alike if call.fingerprint == fingerprint] or alike[-1:]
    if not matches:
        floor.wait(agent, tool_detail(_input(payload)) or payload.tool_name)
        return
    call = matches[0]
    call.asked = floor.now
    floor.report(agent, call)
    floor.note(agent, "needs_you", call.tool, call.detail)
    floor.work(agent)


def _tool_end(floor: Floor, agent: Presence, payload: Payload, trace_id: bytes) -> None:
    duration = payload.duration_ms
    took = round(duration) if duration is not None and 0 <= duration < 365 * DAY else None
    ending = Ending.OK
    if payload.hook_event_name == "PostToolUseFailure":
        ending = Ending.INTERRUPTED if payload.is_interrupt else Ending.ERROR
    if payload.tool_use_id:
        if not (call := floor.calls[agent.id].get(payload.tool_use_id)):
            call = _call(floor, agent, payload, trace_id)
            call.at -= took or 0
        floor.close(agent, call, ending, took)
        if call.child_type:
            _spawn_end(floor, agent, call, payload, ending)
    if payload.tool_name == "SendMessage" and ending is Ending.OK:
        floor.send(agent, _input(payload))
    if not agent.has_left or agent.phase is Phase.LOST:
        floor.work(agent)


def _spawn_end(
    floor: Floor, parent: Presence, call: OpenCall, payload: Payload, ending: Ending
) -> None:
    """Only the result says for certain which subagent a call started."""
    result = payload.tool_response if isinstance(payload.tool_response, dict) else {}
    if isinstance(id := result.get("agentId"), str):
        if result.get("status") == "async_launched":
            _subagent(floor, parent, id, call.child_type)
        if child := floor.agents.get(id):
            _adopt(child, call)
    elif ending is not Ending.OK and (child := floor.agents.get(call.child)):
        floor.leave(child, Phase.LOST if ending is Ending.ERROR else Phase.GONE, ending.value)


def _batch_end(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    # A call that was denied has no event of its own.
    if floor.calls[agent.id] or agent.phase in (Phase.WAITING, Phase.IDLE):
        floor.close_all(agent, Ending.ERROR)
        floor.work(agent)


def _subagent_start(floor: Floor, child: Presence, payload: Payload, _: bytes) -> None:
    # The event names no parent: it is taken to answer the oldest call for an agent of its type.
    spawns = [
        call
        for id in floor.sessions[child.session]
        for call in floor.calls[id].values()
        if call.child_type == child.actor_type != "" and not call.child
    ]
    if spawns and not child.parent:
        _adopt(child, min(spawns, key=lambda call: call.at))
    floor.work(child)
    floor.note(child, "subagent_started", detail=child.task)


def _adopt(child: Presence, call: OpenCall) -> None:
    call.child = child.id
    child.parent, child.task, child.name = call.agent, call.detail, call.child_name
    child.trace_id = call.trace_id


def _subagent_stop(floor: Floor, child: Presence, payload: Payload, _: bytes) -> None:
    floor.leave(child, Phase.FINISHED)


def _stop(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    if payload.hook_event_name == "StopFailure":
        floor.note(agent, "turn_failed", detail=str(payload.error or ""))
    else:
        floor.note(agent, "turn_finished")
    for call in [call for call in floor.calls[agent.id].values() if call.asked]:
        floor.abandon(agent, call, Ending.ERROR)
    _finish(floor, agent, Ending.LOST)
    if payload.background_tasks == [] and agent.is_lead:
        for other in floor.sessions[agent.session].values():
            if other is not agent and other.client == agent.client and not other.has_left:
                # A subagent is idle only after events were dropped, and its end may be among them.
                phase = Phase.GONE if other.phase is Phase.IDLE else Phase.LOST
                floor.leave(other, phase, "the client no longer lists it")


def _interrupt(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    floor.note(agent, "interrupted", payload.reason)
    # The subagents that it was waiting for stop with it. Those in the background go on.
    waiting = [agent.id]
    for id in waiting:
        children = (call.child for call in floor.calls[id].values())
        waiting += [child for child in children if child in floor.agents and child not in waiting]
    for id in waiting[1:]:
        floor.leave(floor.agents[id], Phase.GONE, "interrupted")
    _finish(floor, agent, Ending.INTERRUPTED)


def _finish(floor: Floor, agent: Presence, ending: Ending) -> None:
    if not agent.is_lead:
        floor.leave(agent, Phase.FINISHED)
    elif agent.phase is not Phase.GONE:
        floor.rest(agent, Phase.FINISHED, ending)


def _notification(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    kind = payload.notification_type
    if kind in _PROMPTS or (not kind and "permission" in payload.message):
        # It repeats a request of any of the session's agents, and does not say whose.
        phases = [other.phase for other in floor.sessions[agent.session].values()]
        if Phase.WAITING not in phases:
            floor.wait(agent, payload.message)
    elif kind == "idle_prompt" and agent.phase is Phase.WORKING:
        # All that an older client says after it was interrupted.
        _finish(floor, agent, Ending.INTERRUPTED)


def _compact(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    floor.note(agent, "compacting", payload.trigger)


def _model_switch(floor: Floor, agent: Presence, payload: Payload, _: bytes) -> None:
    floor.note(agent, "model_switched", payload.to_model or "")


def _call(floor: Floor, agent: Presence, payload: Payload, trace_id: bytes) -> OpenCall:
    fields, tool = _input(payload), payload.tool_name
    call = OpenCall(payload.tool_use_id, agent.id, tool, floor.now, trace_id, tool_detail(fields))
    call.fingerprint = _fingerprint(payload)
    if tool in _SPAWNING_TOOLS:
        call.child_type = str(fields.get("subagent_type") or _DEFAULT_SUBAGENT)
        call.child_name = str(fields.get("name") or "")
    return call


def _input(payload: Payload) -> dict[str, Any]:
    return payload.tool_input if isinstance(payload.tool_input, dict) else {}


def _fingerprint(payload: Payload) -> int:
    return identity(msgspec.json.encode(payload.tool_input).decode())


_HANDLERS: dict[str, Callable[[Floor, Presence, Payload, bytes], None]] = {
    "SessionStart": _session_start,
    "SessionEnd": _session_end,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _tool_start,
    "PermissionRequest": _permission,
    "PostToolUse": _tool_end,
    "PostToolUseFailure": _tool_end,
    "PostToolBatch": _batch_end,
    "SubagentStart": _subagent_start,
    "SubagentStop": _subagent_stop,
    "Stop": _stop,
    "StopFailure": _stop,
    "Interrupt": _interrupt,
    "Notification": _notification,
    "PreCompact": _compact,
    "PostModelSwitch": _model_switch,
}
