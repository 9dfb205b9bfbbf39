"""What agents have told each other. Their handoffs are work items."""

from heapq import nlargest
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel

from fleetglass.core.records.clock import HOUR
from fleetglass.features.coding.rules import messages
from fleetglass.features.coding.rules.messages import MAX_HOURS, MAX_MESSAGES
from fleetglass.features.work.rules import handoffs
from fleetglass.sidecar.section import Section, Sidecar


class MessageRow(BaseModel):
    kind: Literal["message", "discovery"]
    at_ms: int
    sender: str
    # Empty for everyone.
    recipients: list[str]
    session: str | None
    summary: str
    text: str


def section(sidecar: Sidecar) -> Section:
    router = Section("messages")

    @router.get("/api/messages")
    def list_messages(hours: Annotated[int, Query(ge=1, le=MAX_HOURS)] = 24) -> list[MessageRow]:
        """Messages between coding agents, and the fleet's discoveries, newest first."""
        with sidecar.view() as view:
            since = view.now - hours * HOUR
            rows = [
                MessageRow(
                    kind="message",
                    at_ms=at,
                    sender=sent.agent,
                    recipients=[sent.recipient],
                    session=sent.session,
                    summary=sent.summary,
                    text=sent.text,
                )
                for at, sent in messages.latest(view, since)
            ]
            rows += (
                MessageRow(
                    kind="discovery",
                    at_ms=found.at,
                    sender=found.sender,
                    recipients=found.addressees,
                    session=None,
                    summary=found.topic,
                    text=found.content,
                )
                for found in handoffs.discoveries(view).listed
                if found.at >= since
            )
        return nlargest(MAX_MESSAGES, rows, key=lambda row: row.at_ms)

    return router
