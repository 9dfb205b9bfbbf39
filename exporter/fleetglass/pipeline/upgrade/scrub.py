"""Removing the prompts and secrets that earlier releases stored."""

from msgspec.structs import replace

from fleetglass.ledger.ledger import Ledger
from fleetglass.ledger.outbox import Stream
from fleetglass.records.base import Record
from fleetglass.records.coding import Client
from fleetglass.records.content import Level, text_fields
from fleetglass.records.kinds import Change
from fleetglass.records.live import Presence
from fleetglass.records.runs import LogLine
from fleetglass.signals.redaction import redact


def scrub(ledger: Ledger, level: Level) -> None:
    def clean(page: list[Change]) -> None:
        for change in page:
            for record in filter(None, (change.new, change.old)):
                _redact(record)

    def clean_lines(page: list[Change]) -> None:
        """Together, as on intake, which sees secrets that span several."""
        lines = [change.new for change in page if isinstance(change.new, LogLine)]
        texts = redact("\n".join(line.text for line in lines)).split("\n")
        for line, text in zip(lines, texts, strict=False):
            line.text = text

    with ledger.db.transaction():
        ledger.outbox.rewrite(Stream.RECORDS, clean)
        ledger.outbox.rewrite(Stream.LINES, clean_lines)
        # 0.1.0 took the start of a prompt for a lead's task. Its title comes from its transcript.
        heard = ledger.facts("hooks")
        heard.put(
            {
                name: replace(agent, task="")
                for name, agent in heard.items()
                if isinstance(agent, Presence) and agent.is_lead
                if agent.client == Client.CLAUDE_CODE
            }
        )
    ledger.db.compact()


def _redact(record: Record) -> None:
    """Names stay as they are, since totals and series are kept under them."""
    for field in text_fields(type(record), Level.METADATA)[1]:
        if text := getattr(record, field):
            setattr(record, field, redact(text))
