"""Claude Code's hook events, as events of the live state."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from fleetglass.core.records.base import identity, trace_ids
from fleetglass.core.records.clock import DAY, Millis
from fleetglass.features.coding.clients.claude_code import NAME as CLAUDE_CODE
from fleetglass.features.coding.records.live import EVERYONE, LEAD, AgentState, OpenCall
from fleetglass.features.coding.records.settling import Ending
from fleetglass.features.coding.sources.hooks.events import HookEvent, HookInput
from fleetglass.features.coding.sources.live.floor import Floor
from fleetglass.features.coding.sources.live.reducer import Reducer
from fleetglass.features.coding.sources.transcripts.names import project_of, tool_detail

_SPAWNING_TOOLS = ("Agent", "Task")
_DEFAULT_SUBAGENT = "general-purpose"
# How the client tells a lead that background work has ended. No user typed it.
_TASK_NOTIFICATION = "<task-notification>"
_PROMPTS = ("permission_prompt", "elicitation_dialog")


def apply(floor: Floor, event: HookEvent) -> None:
    said, id = event.input, event.input.session_id
    if not (handle := _HANDLERS.get(said.hook_event_name)):
        return
    # Compaction and side questions stop subagents that never started.
    if said.hook_event_name == "SubagentStop" and said.agent_id not in floor.agents:
        return
    if id in floor.agents:
        agent = Reducer(floor, floor.agents[id])
    else:
        project = project_of(said.cwd)
        agent = Reducer.joined(
            floor, id, session=id, client=CLAUDE_CODE, project=project, actor_type=LEAD
        )
        agent.located(said.cwd)
    agent.presence.pid = event.pid
    agent.launched(event.caller)
    if said.agent_id:
        agent = agent.subagent(said.agent_id, said.agent_type or "")
    elif said.prompt_id and not event.caller:
        agent.presence.trace_id = _trace_id(floor, said)
    agent.presence.seen = floor.now
    handle(agent, said)


def apply_gap(floor: Floor, until: Millis, before: HookEvent | None = None) -> None:
    """Events were dropped: those of one client before an event of its own, or else any client's."""
    pid, call = (before.pid, before.input.tool_use_id) if before else (0, "")
    for agent in floor.agents.values():
        if agent.client == CLAUDE_CODE and pid in (0, agent.pid) and agent.seen <= until:
            Reducer(floor, agent).events_dropped(except_end_of=call)


def send_message(agent: Reducer, arguments: Mapping[str, Any]) -> None:
    """From the input of a SendMessage call."""

    def text(*names: str) -> str:
        return next((v for n in names if isinstance(v := arguments.get(n), str) and v), "")

    kind = text("type") or str(_fields(arguments.get("message")).get("type") or "message")
    recipient = text("to", "recipient") or EVERYONE
    agent.sent(recipient, kind, text("summary"), text("message", "content"))


def _session_start(agent: Reducer, said: HookInput) -> None:
    if said.source != "compact":
        agent.session_started(said.source)


def _prompt(agent: Reducer, said: HookInput) -> None:
    if said.prompt.startswith(_TASK_NOTIFICATION):
        agent.continued()
    else:
        agent.prompted(said.prompt)


def _permission(agent: Reducer, said: HookInput) -> None:
    alike = [c for c in agent.calls.values() if c.tool == said.tool_name and not c.asked]
    fingerprint = _fingerprint(said)
    # Another hook may have rewritten the input since we saw it.
    if matches := [call for call in alike if call.fingerprint == fingerprint] or alike[-1:]:
        agent.permission_asked(matches[0])
    else:
        agent.asked(tool_detail(said.tool_input) or said.tool_name)


def _tool_end(agent: Reducer, said: HookInput) -> None:
    duration = said.duration_ms
    took = round(duration) if duration is not None and 0 <= duration < 365 * DAY else None
    ending = Ending.OK
    if said.hook_event_name == "PostToolUseFailure":
        ending = Ending.INTERRUPTED if said.is_interrupt else Ending.ERROR
    call = agent.calls.get(said.tool_use_id) or _call(agent, said, ago=took or 0)
    agent.tool_ended(call, ending, took)
    if call and call.child_type:
        _spawn_end(agent, call, _fields(said.tool_response), ending)
    if said.tool_name == "SendMessage" and ending is Ending.OK:
        send_message(agent, _fields(said.tool_input))


def _spawn_end(parent: Reducer, call: OpenCall, result: dict[str, Any], ending: Ending) -> None:
    """Only the result says for certain which subagent a call started."""
    floor = parent.floor
    if isinstance(id := result.get("agentId"), str):
        if result.get("status") == "async_launched":
            parent.subagent(id, call.child_type)
        if child := floor.agents.get(id):
            Reducer(floor, child).spawned_by(call)
    elif ending is not Ending.OK and (child := floor.agents.get(call.child)):
        Reducer(floor, child).spawning_call_failed(ending)


def _stop(agent: Reducer, said: HookInput) -> None:
    failed = said.hook_event_name == "StopFailure"
    if failed:
        agent.noted("turn_failed", detail=str(said.error or ""))
    else:
        agent.noted("turn_finished")
    # The end of a turn does not bring back a session that has ended.
    if agent.presence.phase is not AgentState.OFFLINE:
        agent.turn_ended(Ending.ERROR if failed else Ending.OK)
    if said.background_tasks == [] and agent.presence.is_lead:
        agent.no_subagents_remain()


def _interrupt(agent: Reducer, said: HookInput) -> None:
    agent.noted("interrupted", said.reason)
    if agent.presence.phase is not AgentState.OFFLINE:
        agent.interrupted()


def _notification(agent: Reducer, said: HookInput) -> None:
    kind = said.notification_type
    if kind in _PROMPTS or (not kind and "permission" in said.message):
        # It repeats a request of any of the session's agents, and does not say whose.
        session = agent.floor.sessions[agent.presence.session].values()
        if not any(each.phase is AgentState.NEEDS_YOU for each in session):
            agent.asked(said.message)
    elif kind == "idle_prompt" and agent.presence.phase is AgentState.ACTIVE:
        # All that an older client says after it was interrupted.
        agent.turn_ended(Ending.INTERRUPTED)


def _call(agent: Reducer, said: HookInput, ago: Millis = 0) -> OpenCall | None:
    if not said.tool_use_id:
        return None
    call = OpenCall(
        id=said.tool_use_id,
        agent=agent.presence.id,
        tool=said.tool_name,
        at=agent.floor.now - ago,
        trace_id=agent.presence.trace_id or _trace_id(agent.floor, said),
        detail=tool_detail(said.tool_input),
        fingerprint=_fingerprint(said),
    )
    if call.tool in _SPAWNING_TOOLS:
        arguments = _fields(said.tool_input)
        call.child_type = str(arguments.get("subagent_type") or _DEFAULT_SUBAGENT)
        call.child_name = str(arguments.get("name") or "")
    return call


def _trace_id(floor: Floor, said: HookInput) -> bytes:
    return trace_ids(floor.machine, identity(f"turn {said.session_id} {said.prompt_id or ''}"))[0]


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _fingerprint(said: HookInput) -> int:
    return identity(msgspec.json.encode(said.tool_input).decode())


_HANDLERS: dict[str, Callable[[Reducer, HookInput], None]] = {
    "SessionStart": _session_start,
    "SessionEnd": lambda agent, said: agent.session_ended(said.reason),
    "UserPromptSubmit": _prompt,
    "PreToolUse": lambda agent, said: agent.tool_started(_call(agent, said)),
    "PermissionRequest": _permission,
    "PostToolUse": _tool_end,
    "PostToolUseFailure": _tool_end,
    "PostToolBatch": lambda agent, _: agent.all_tools_ended(),
    "SubagentStart": lambda agent, _: agent.subagent_started(),
    "SubagentStop": lambda agent, _: agent.subagent_stopped(),
    "Stop": _stop,
    "StopFailure": _stop,
    "Interrupt": _interrupt,
    "Notification": _notification,
    "PreCompact": lambda agent, said: agent.noted("compacting", said.trigger),
    "PostModelSwitch": lambda agent, said: agent.noted("model_switched", said.to_model or ""),
}
