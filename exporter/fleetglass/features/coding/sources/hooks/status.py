"""What a status report from any other agent does to the floor."""

from msgspec import UNSET

from fleetglass.core.files.stamps import parse_stamp
from fleetglass.core.records.base import identity, trace_ids
from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.records.activity import Ending
from fleetglass.features.coding.records.hook_spool import PastTool, Status, StatusReport, ToolDetail
from fleetglass.features.coding.records.live import OpenCall, Phase, Presence
from fleetglass.features.coding.sources.hooks.floor import Floor
from fleetglass.features.coding.sources.transcripts.names import project_of

CLIENT = "reported"

_STARTS = ("PreToolUse", "UserPromptSubmit", "SubagentStart")
_TOOL_ENDS = {"PostToolUse": Ending.OK, "PostToolUseFailure": Ending.ERROR}


def apply(floor: Floor, report: StatusReport, machine: str) -> Presence | None:
    """The agent as it now is, or None for a stranger that is offline or has no type."""
    said, id = report.status, report.agent
    if not (agent := floor.agents.get(id)):
        if not said.agent_type or said.status in (None, "offline"):
            return None
        agent = floor.admit(Presence(id, id, CLIENT, project_of(""), "", Phase.IDLE, floor.now))
    agent.seen = floor.now
    _describe(floor, agent, said)
    trace_id = agent.trace_id or trace_ids(machine, identity(f"{id} {agent.started}"))[0]
    _follow_tools(floor, agent, said, trace_id)
    for index, past in enumerate(said.transcript_tools or ()):
        _add_past_tool(floor, agent, past, index, trace_id)
    if said.last_message:
        floor.note(agent, "reply", text=said.last_message)
    _move(floor, agent, said)
    return agent


def _describe(floor: Floor, agent: Presence, said: Status) -> None:
    if said.session_id and said.session_id != agent.session:
        floor.forget(agent)
        agent.session = said.session_id
        floor.admit(agent)
    agent.actor_type = said.agent_type or agent.actor_type
    agent.parent = said.parent_agent_id or agent.parent
    if said.cwd:
        floor.place(agent, said.cwd)
    if said.current_task is not UNSET:
        agent.task = said.current_task or ""
    if said.current_tool is not UNSET:
        agent.tool = said.current_tool or ""


def _move(floor: Floor, agent: Presence, said: Status) -> None:
    event, waiting = said.hook_event, agent.phase is Phase.WAITING
    answered = said.awaiting_user is False or event in _STARTS or event in _TOOL_ENDS
    if said.status == "offline":
        floor.leave(agent, Phase.GONE)
    elif said.awaiting_user:
        reason = said.awaiting_message or ""
        # After its turn, an agent that waits is only ready for the next.
        if agent.phase is not Phase.FINISHED or "permission" in reason.lower():
            floor.wait(agent, reason)
    elif event == "Stop" and agent.is_lead:
        floor.rest(agent, Phase.FINISHED, Ending.LOST)
    elif event == "Stop":
        floor.leave(agent, Phase.FINISHED)
    elif waiting and not answered:
        return
    elif said.status == "idle":
        floor.enter(agent, Phase.IDLE)
    elif said.status == "active" or waiting or (event in _STARTS and not agent.has_left):
        floor.enter(agent, Phase.WORKING)


def _follow_tools(floor: Floor, agent: Presence, said: Status, trace_id: bytes) -> None:
    calls, detail = list(floor.calls[agent.id].values()), said.tool_detail or ToolDetail()
    if said.hook_event == "PreToolUse" and said.tool_name:
        id, summary = f"{identity(floor.origin):x}", detail.summary or ""
        floor.open(agent, OpenCall(id, agent.id, said.tool_name, floor.now, trace_id, summary))
        if said.tool_name == "SendMessage":
            floor.send(agent, {"summary": summary, **(detail.meta or {})})
    elif ending := _TOOL_ENDS.get(said.hook_event or ""):
        # Reports carry no call id, so the oldest call of that tool is the one that ends.
        for call in [call for call in calls if said.tool_name in (None, call.tool)][:1]:
            floor.close(agent, call, ending)


def _add_past_tool(
    floor: Floor, agent: Presence, past: PastTool, index: int, trace_id: bytes
) -> None:
    """Its id comes from its content, so a list that is sent again adds nothing."""
    detail = past.detail.summary if isinstance(past.detail, ToolDetail) else past.detail
    id = f"{identity(f'{agent.id} {index} {past}'):x}"
    at = _time(past.timestamp, floor.now)
    floor.report(agent, OpenCall(id, agent.id, past.tool, at, trace_id, detail or ""), Ending.OK, 0)


def _time(stamp: str | int | None, now: Millis) -> Millis:
    at = parse_stamp(stamp) if isinstance(stamp, str) else stamp
    return at if at and 0 < at < now else now
