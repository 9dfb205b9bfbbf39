"""A rollout's tool calls, with the commands that a script ran in place of the script."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from fleetglass.core.records.clock import Millis
from fleetglass.features.coding.clients.codex.family import Outline, ParentSpan
from fleetglass.features.coding.clients.codex.notes import RolloutNotes, Script
from fleetglass.features.coding.clients.codex.results import agent_in, ending_of, is_running
from fleetglass.features.coding.clients.codex.schema import Item, Payload, text
from fleetglass.features.coding.records.settling import Ending
from fleetglass.features.coding.sources.transcripts.names import tool_detail
from fleetglass.features.coding.sources.transcripts.thread import Recorder

SCRIPT, COMMAND = "exec", "exec_command"
# OpenAI's ids are longer, and the same in a copy. A proxy's may repeat in every session.
UNIQUE_ID_CHARS = 20
# The tool that each kind of item is a call of.
_ITEMS = {
    "CommandExecution": COMMAND,
    "FileChange": "apply_patch",
    "ImageView": "view_image",
    "McpToolCall": "mcp",
    "WebSearch": "web_search",
}
_STARTS_COMMAND = re.compile(rb"\bexec_command\b")


def call_id(thread: str, id: str | None) -> str:
    return id if id and len(id) >= UNIQUE_ID_CHARS else f"{thread} {id}"


def arguments_of(call: Payload) -> Any:
    with suppress(msgspec.DecodeError, TypeError, RecursionError):
        return msgspec.json.decode(call.arguments)
    return None


class Tools:
    def __init__(self, recorder: Recorder, notes: RolloutNotes, outline: Outline | None) -> None:
        self._recorder, self._notes, self._outline = recorder, notes, outline
        self._box = notes.toolbox

    def started(self, at: Millis, call: Payload) -> None:
        id = call_id(self._notes.id, call.call_id)
        if call.name == SCRIPT and call.type == "custom_tool_call":
            self._box.scripts[id] = Script(at, bool(_STARTS_COMMAND.search(memoryview(call.input))))
            return
        arguments = arguments_of(call)
        self._recorder.tool_started(id, at, call.name or "unknown", tool_detail(arguments))
        if call.name == "send_input":
            self.delegated(call.call_id, text(arguments, "target") or text(arguments, "id"))

    def returned(self, at: Millis, result: Payload) -> None:
        box, thread = self._box, self._recorder.thread
        id = call_id(self._notes.id, result.call_id)
        if script := box.scripts.get(id):
            script.ended, script.ending = at, ending_of(result.output)
            # A command that outlasts its script has its item later.
            if script.itemised or not (box.has_items and script.starts_commands):
                self._close_script(id)
        elif id not in thread.tools:
            return
        elif box.has_items and thread.tools[id].tool == COMMAND and is_running(result.output):
            box.background[id] = at
        else:
            if thread.tools[id].tool == "spawn_agent":
                self.delegated(result.call_id, agent_in(result.output))
            self._recorder.tool_finished(
                id, at, Ending.ERROR if id in box.failed else ending_of(result.output)
            )
            box.failed.discard(id)
        self._recorder.model_awaited(at)

    def completed(self, at: Millis, item: Item, started: Any) -> None:
        box, id = self._box, call_id(self._notes.id, item.id)
        failed = bool(item.exit_code) or item.status in ("failed", "declined")
        ending = Ending.ERROR if failed else Ending.OK
        if box.background.pop(id, None):
            self._recorder.tool_finished(id, at, ending)
        elif id in self._recorder.thread.tools:
            if failed:
                box.failed.add(id)
            self.delegated(item.id, text(item.agent_thread_id))
        elif item.type in _ITEMS and item.source != "user_shell":
            began = started if type(started) is int and 0 < started <= at else at
            script = self._script_at(began)
            if script:
                script.itemised, script.has_failure = True, script.has_failure or failed
            if script or item.type == "CommandExecution":
                self._recorder.tool_started(id, began, *_described(item))
                self._recorder.tool_finished(id, at, ending)

    def delegated(self, id: str | None, agent: str) -> None:
        """An open call has given work to a subagent."""
        call = self._recorder.thread.tools.get(call_id(self._notes.id, id))
        if call and agent and self._outline:
            place = ParentSpan(call.at or 0, call.key, call.parent, call.trace_id)
            self._outline.calls.setdefault(agent, []).append(place)

    def close(self) -> None:
        """The turn is over."""
        box = self._box
        for id in list(box.scripts):
            self._close_script(id)
        for id, returned in box.background.items():
            self._recorder.tool_finished(id, returned, Ending.OK)
        box.background.clear()
        box.failed.clear()

    def _script_at(self, at: Millis) -> Script | None:
        scripts = reversed(self._box.scripts.values())
        return next((script for script in scripts if script.at <= at <= (script.ended or at)), None)

    def _close_script(self, id: str) -> None:
        """A script is recorded as a call only if its steps, or its failure, are not recorded."""
        script = self._box.scripts.pop(id)
        if not script.itemised or (script.ending is Ending.ERROR and not script.has_failure):
            self._recorder.tool_started(id, script.at, SCRIPT, "")
            if script.ended:
                self._recorder.tool_finished(id, script.ended, script.ending)


def _described(item: Item) -> tuple[str, str]:
    """The name of its tool, and the detail."""
    command = item.command
    if item.type == "McpToolCall":
        return f"mcp__{text(item.server)}__{text(item.tool)}", tool_detail(item.arguments)
    if isinstance(command, list) and command[-2:-1] in (["-lc"], ["-c"], ["-Command"]):
        command = command[-1]
    return _ITEMS[item.type], tool_detail({"command": command})
