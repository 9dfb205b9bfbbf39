"""The agents that have been heard from, and the records that their changes leave."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from fleetglass.core.records.base import Fact, identity
from fleetglass.core.records.clock import HOUR, MINUTE, Millis
from fleetglass.core.records.kinds import AnyRecord
from fleetglass.features.coding.clients.claude_code import NAME as CLAUDE_CODE
from fleetglass.features.coding.records.activity import Ending, ToolCall
from fleetglass.features.coding.records.events import AgentEvent, Departure, Message, Notice
from fleetglass.features.coding.records.live import LINGER, Channel, OpenCall, Phase, Presence
from fleetglass.features.coding.records.sessions import workplace
from fleetglass.features.coding.sources.transcripts.names import project_of

E = TypeVar("E", bound=AgentEvent)

# How long a tool call's record waits for the transcript's version, and for its own end.
TRANSCRIPT_WAIT = MINUTE
LONGEST_CALL = 6 * HOUR
# An agent that never reports its calls' ends must not pile them up. Clients run about ten at once.
MAX_OPEN_CALLS = 100


class Floor:
    """A working copy of the source's facts. It is thrown away if its batch does not commit."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.agents: dict[str, Presence] = {}
        self.sessions: dict[str, dict[str, Presence]] = defaultdict(dict)
        # By agent, then by id, oldest first.
        self.calls: dict[str, dict[str, OpenCall]] = defaultdict(dict)
        self.records: list[AnyRecord] = []
        # When the event in hand happened, and what tells it from any other.
        self.now: Millis = 0
        self.origin = ""
        # Whether events may be missing around it, so that a missing end proves nothing.
        self.unsure = False
        self._channels: dict[tuple[str, str], Channel] = {}
        for fact in map(replace, facts):
            if isinstance(fact, Presence):
                self.admit(fact)
            elif isinstance(fact, OpenCall):
                self.calls[fact.agent][fact.id] = fact
            elif isinstance(fact, Channel):
                self._channels[fact.sender, fact.recipient] = fact

    def facts(self) -> dict[str, Fact]:
        """Their names are not redacted, and so are hashes."""
        found: dict[str, Fact] = {f"agent {id}": agent for id, agent in self.agents.items()}
        for id in self.agents:
            found |= {f"call {id} {call.id}": call for call in self.calls[id].values()}
        for pair, channel in self._channels.items():
            if channel.sender in self.agents:
                found[f"channel {pair}"] = channel
        return {str(identity(name)): fact for name, fact in found.items()}

    def admit(self, agent: Presence) -> Presence:
        agent.started, agent.since = agent.started or agent.seen, agent.since or agent.seen
        self.agents[agent.id] = self.sessions[agent.session][agent.id] = agent
        return agent

    def place(self, agent: Presence, folder: str) -> None:
        agent.project = project_of(folder)
        if folder:
            self.records.append(workplace(agent.session, self.now, agent.project, folder))

    def forget(self, agent: Presence) -> None:
        del self.agents[agent.id], self.sessions[agent.session][agent.id]

    def enter(self, agent: Presence, phase: Phase) -> None:
        if agent.has_left and agent.phase is not Phase.LOST and phase is not Phase.GONE:
            # It has been resumed, and its length is counted afresh.
            agent.started = self.now
        if phase is not agent.phase:
            agent.phase, agent.since = phase, self.now

    def work(self, agent: Presence) -> None:
        """It is at work, unless one of its calls awaits an answer."""
        calls = list(self.calls[agent.id].values())
        asked = [call for call in calls if call.asked]
        self.enter(agent, Phase.WAITING if asked else Phase.WORKING)
        shown = asked[:1] or calls[-1:]
        agent.tool, agent.detail = (shown[0].tool, shown[0].detail) if shown else ("", "")

    def rest(self, agent: Presence, phase: Phase, ending: Ending) -> None:
        self.close_all(agent, ending)
        self.enter(agent, phase)
        agent.tool = agent.detail = ""

    def wait(self, agent: Presence, reason: str) -> None:
        """It needs the user for something other than a call that we know."""
        if agent.phase is not Phase.WAITING:
            self.enter(agent, Phase.WAITING)
            agent.detail = reason
            self.note(agent, "needs_you", detail=reason)

    def leave(self, agent: Presence, phase: Phase, reason: str = "") -> None:
        """It has ended, and lasted until it was last seen."""
        if agent.has_left and agent.phase is not Phase.LOST:
            return
        if self.unsure and phase is Phase.LOST:
            phase = Phase.GONE
        crashed = phase is Phase.LOST
        self.rest(agent, phase, Ending.LOST if crashed else Ending.INTERRUPTED)
        key, length = f"departure {agent.id} {agent.started}", max(agent.seen - agent.started, 0)
        self._record(Departure, key, agent, agent.is_lead, length, crashed, reason)

    def open(self, agent: Presence, call: OpenCall) -> None:
        calls = self.calls[agent.id]
        calls[call.id] = call
        if len(calls) > MAX_OPEN_CALLS:
            self.abandon(agent, next(iter(calls.values())), Ending.LOST)
        self.report(agent, call)

    def close(
        self, agent: Presence, call: OpenCall, ending: Ending, took: Millis | None = None
    ) -> None:
        self.calls[agent.id].pop(call.id, None)
        self.report(agent, call, ending, took)

    def abandon(self, agent: Presence, call: OpenCall, ending: Ending) -> None:
        """Close a call whose end never came, with what that suggests."""
        self.close(agent, call, Ending.UNKNOWN if self.unsure else ending)

    def close_all(self, agent: Presence, ending: Ending) -> None:
        for call in list(self.calls[agent.id].values()):
            self.abandon(agent, call, ending)

    def miss(self, until: Millis, pid: int = 0, ending_call: str = "") -> None:
        """Events of one client, or of any, were dropped. What its agents did since is unknown.

        They are idle until they are heard again, and an idle agent that vanishes has not crashed.
        """
        now = self.now
        for agent in self.agents.values():
            hooked = agent.client == CLAUDE_CODE and pid in (0, agent.pid)
            if not hooked or agent.seen > until or agent.has_left:
                continue
            self.now = agent.seen
            for call in list(self.calls[agent.id].values()):
                if call.id != ending_call:
                    self.close(agent, call, Ending.UNKNOWN)
            if agent.phase in (Phase.WORKING, Phase.WAITING):
                self.enter(agent, Phase.IDLE)
                agent.tool = agent.detail = ""
        self.now = now

    def report(
        self,
        agent: Presence,
        call: OpenCall,
        ending: Ending = Ending.OPEN,
        took: Millis | None = None,
    ) -> None:
        # Nobody saw a lost call end, and it may have been noticed days later.
        ended = max(agent.seen, call.at) if ending is Ending.LOST else self.now
        self.records.append(
            ToolCall(
                key=identity(f"tool {call.id}"),
                at=call.at,
                ended=ended,
                client=agent.client,
                session=agent.session,
                project=agent.project,
                actor="" if agent.id == agent.session else agent.id,
                trace_id=call.trace_id,
                parent=0,
                settles=self.now + (TRANSCRIPT_WAIT if ending else LONGEST_CALL),
                job="",
                tool=call.tool,
                call_id=call.id,
                detail=call.detail,
                ending=ending,
                asked=call.asked,
                took=took,
                heard_only=True,
            )
        )

    def note(
        self, agent: Presence, event: str, subject: str = "", detail: str = "", text: str = ""
    ) -> None:
        self._record(Notice, f"{event} {self.origin}", agent, event, subject, detail, text)

    def send(self, agent: Presence, fields: Mapping[str, Any]) -> None:
        """A message to another agent, from the input of a SendMessage call."""

        def text(*names: str) -> str:
            return next((v for n in names if isinstance(v := fields.get(n), str) and v), "")

        structured = fields.get("message")
        inner = structured.get("type") if isinstance(structured, dict) else None
        kind = text("type") or str(inner or "message")
        recipient = text("to", "recipient") or "*"
        about = recipient, kind, text("summary"), text("message", "content")
        self._record(Message, f"message {self.origin}", agent, *about)
        pair = agent.id, recipient
        self._channels.setdefault(pair, Channel(*pair)).messages += 1

    def sweep(self, now: Millis, patience: Millis, dead: Mapping[str, Millis]) -> None:
        """End the agents that will not say so. `dead` has the last sighting of the orphaned."""
        for agent in list(self.agents.values()):
            if agent.phase in (Phase.GONE, Phase.LOST):
                if now - agent.since >= LINGER:
                    self.forget(agent)
            elif dead.get(agent.id) == agent.seen:
                self.now = min(now, agent.seen + patience)
                busy = agent.phase in (Phase.WORKING, Phase.WAITING)
                self._give_up(agent, Phase.LOST if busy else Phase.GONE, "its process is gone")
            elif now - agent.seen >= patience and (phase := agent.after_silence()):
                self.now = agent.seen + patience
                self._give_up(agent, phase, "it fell silent")

    def _give_up(self, agent: Presence, phase: Phase, reason: str) -> None:
        self.leave(agent, phase, reason)
        self.enter(agent, phase)

    def _record(self, kind: type[E], name: str, agent: Presence, *fields: Any) -> None:
        # A turn's own trace is named by its transcript, so hooks know only a caller's.
        trace_id = (self.agents.get(agent.session, agent).caller or b"")[:16]
        who = agent.id, agent.session, agent.project, agent.actor_type, trace_id
        self.records.append(kind(identity(name), self.now, *who, *fields))
