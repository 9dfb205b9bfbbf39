"""A coding agent's state and its last reply."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from fleetglass.core.errors import NotFound
from fleetglass.features.coding.actions.replies import last_reply, transcript_of
from fleetglass.features.coding.rules import live
from fleetglass.features.coding.rules.live import AgentState, LiveAgent
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.markdown import to_html
from fleetglass.sidecar.templating import fragment

PAGE = Page(
    "/session", "Session", "/fragments/session", scripts=("reader.js",), styles=("reader.css",)
)


class Member(BaseModel):
    id: str
    type: str
    state: AgentState = AgentState.OFFLINE
    since_ms: int | None = None
    project: str = ""
    task: str = ""
    tool: str = ""
    detail: str = ""

    @classmethod
    def of(cls, agent: LiveAgent) -> "Member":
        seen = agent.presence
        return cls(
            id=seen.id,
            type=seen.actor_type,
            state=agent.state,
            since_ms=agent.since,
            project=seen.project,
            task=seen.task,
            tool=seen.tool,
            detail=seen.detail,
        )


class Session(BaseModel):
    agent: Member
    client: str
    # The other agents of its session.
    team: list[Member]
    has_transcript: bool
    # Redacted Markdown.
    reply: str


def read_session(sidecar: Sidecar, id: str) -> Session:
    with sidecar.view() as view:
        floor = live.agents(view)
        agent = next((each for each in floor if each.presence.id == id), None)
        session = agent.presence.session if agent else id
        transcript = transcript_of(view, id, session)
    if agent:
        member, client = Member.of(agent), agent.presence.client
    elif transcript:
        member, client = Member(id=id, type="lead"), transcript.client
    else:
        raise NotFound(f"There is no coding agent {id[:80]!r}. Pick one on the Home page.")
    team = [Member.of(a) for a in floor if a.presence.session == session and a is not agent]
    reply = last_reply(transcript)
    return Session(
        agent=member, client=client, team=team, has_transcript=bool(transcript), reply=reply
    )


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["live"])

    @router.get("/api/session")
    def session(id: str) -> Session:
        """A lead or subagent, with its last reply from its transcript."""
        return read_session(sidecar, id)

    @router.get("/fragments/session", include_in_schema=False)
    def page(id: str) -> Response:
        return fragment("session.html", session=session(id), markdown=to_html)

    return Feature(router, (PAGE,))
