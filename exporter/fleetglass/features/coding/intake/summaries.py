"""Keeping sessions' summaries up to date, and booking what is to be sent of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from fleetglass.core.errors import explain
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.messages import announce
from fleetglass.core.records.base import Record, identity
from fleetglass.core.records.clock import MINUTE, QUARTER, RETENTION, SECOND, Millis
from fleetglass.features.coding.ledger.sessions import Sessions
from fleetglass.features.coding.ledger.steps import StepLog
from fleetglass.features.coding.ledger.summaries import Summaries
from fleetglass.features.coding.ledger.usage import Spending
from fleetglass.features.coding.records.session_reports import (
    AvoidableSpend,
    Finding,
    SessionReport,
)
from fleetglass.features.coding.records.steps import Steps
from fleetglass.features.coding.records.summary import Summary
from fleetglass.features.coding.records.usage import NO_USAGE
from fleetglass.features.coding.rules.findings import claims_on
from fleetglass.features.coding.rules.findings.claims import Claim
from fleetglass.features.coding.rules.prices import Prices
from fleetglass.features.coding.rules.summarising import contents_of, summarise

SESSIONS_AT_ONCE = 200
# A summary is made from all of a session. So that a long one that grows keeps no core busy, it
# waits a second for each so many requests that it has.
REQUESTS_PER_SECOND = 2000
# A session is reported when a turn has ended, and this often during one.
REPORT_INTERVAL = 5 * MINUTE


class Summariser:
    def __init__(self, ledger: Ledger, prices: Prices) -> None:
        self._ledger, self._prices = ledger, prices
        self._steps, self._summaries = ledger.part(StepLog), ledger.part(Summaries)
        # For long sessions: when each was last summarised, and how long it is then left alone.
        self._delays: dict[str, tuple[Millis, Millis]] = {}
        # Of the sessions at hand, what is still to be indexed.
        self._texts: dict[int, list[str]] = {}

    def update(self, now: Millis) -> list[Record] | None:
        """Summarise some sessions that have changed. The records to book; None if none is due."""
        delays = self._delays.items()
        self._delays = {name: (at, wait) for name, (at, wait) in delays if 0 <= now - at < wait}
        if not (sessions := self._steps.take_marked(SESSIONS_AT_ONCE, but=self._delays)):
            return None
        notes, earlier = self._ledger.part(Sessions), self._summaries.of(sessions)
        titles, copies = notes.titles(sessions), notes.copies(sessions)
        records: list[Record] = []
        self._texts = {}
        for session in filter(None, sessions):
            known = earlier.get(session), titles.get(session, ""), copies.get(session, 0)
            # Figures that no summary can hold must not stop the other sessions, or the exporter.
            try:
                records += self._update(session, *known, now)
            except (ValueError, ArithmeticError, msgspec.MsgspecError) as error:
                announce(f"Cannot summarise session {session}: {explain(error)}")
        self._summaries.put_texts(self._texts)
        return records

    def _update(
        self, session: str, was: Summary | None, title: str, copied_until: Millis, now: Millis
    ) -> list[Record]:
        steps, rows = self._steps.of(session), self._ledger.part(Spending).rows(session=session)
        summary = summarise(session, title, steps, rows, now)
        self._reprice(summary, steps)
        self._add_findings(summary, steps, copied_until)
        records: list[Record] = [*_changed(summary.avoidable, was.avoidable if was else [])]
        if not (rows or steps.tools or steps.turns):
            self._summaries.remove(session)
            return records
        if was:
            summary.reported, summary.ranks = was.reported, was.ranks
            self._delays[session] = now, len(steps.requests) // REQUESTS_PER_SECOND * SECOND
        if summary.ended > now - RETENTION and _is_report_due(summary, steps):
            records += _report(summary, copied=summary.ended <= copied_until)
        contents = contents_of(summary, steps)
        self._texts[self._summaries.put_without_text(summary, contents, now)] = contents.lines
        return records

    def _reprice(self, summary: Summary, steps: Steps) -> None:
        """New prices reach pruned usage only in the totals, and its steps are corrected here."""
        if sum([request.cost or 0 for request in steps.requests]) == summary.spend.cost:
            return
        changed = False
        for each in (request for request in steps.requests if not request.basis):
            found = self._prices.of(each.model, each.mode, each.band, each.at, each.usage)
            if found and found[0] != each.cost and each.usage != NO_USAGE:
                each.cost, changed = found[0], True
        if changed:
            self._steps.replace(summary.session, steps)

    def _add_findings(self, summary: Summary, steps: Steps, copied_until: Millis) -> None:
        claims = claims_on(steps, summary.spend.cost, self._prices.rates)
        for claim in sorted(claims, key=lambda claim: -claim.avoidable):
            summary.findings.append(Finding(claim.kind, claim.avoidable, claim.evidence))
            summary.examples[claim.kind] = claim.example
            summary.avoidable += _by_quarter(claim, summary, copied_until)


def _by_quarter(claim: Claim, summary: Summary, copied_until: Millis) -> Iterator[AvoidableSpend]:
    savings: dict[int, Counter[Millis]] = defaultdict(Counter)
    for request, _, saving in claim.parts.values():
        if saving:
            savings[request.at // QUARTER][request.at] += saving
    for quarter, own in savings.items():
        key, at = identity(f"avoidable {summary.session} {claim.kind} {quarter}"), min(own)
        where = summary.project, summary.repository, at <= copied_until
        yield AvoidableSpend(key, at, claim.kind, *where, cost=own.total())


def _changed(claimed: list[AvoidableSpend], booked: list[AvoidableSpend]) -> list[AvoidableSpend]:
    before = {each.key: each for each in booked}
    changed = [each for each in claimed if before.pop(each.key, None) != each]
    return changed + [replace(each, cost=0) for each in before.values()]


def _is_report_due(summary: Summary, steps: Steps) -> bool:
    """A turn that is still open will settle, which brings the session here again."""
    is_open = any(turn.settles for turn in steps.turns)
    return not is_open or summary.ended - summary.reported[0] >= REPORT_INTERVAL


def _report(summary: Summary, copied: bool) -> list[SessionReport]:
    """None if the last one said the same. The summary notes which was made."""
    report = SessionReport(
        key=0,
        at=summary.ended,
        session=summary.session,
        client=summary.client,
        project=summary.project,
        repository=summary.repository,
        copied=copied,
        title=summary.title,
        branch=summary.branch,
        models=",".join(summary.models),
        started=summary.started,
        spend=summary.spend,
        turns=summary.turns,
        tool_calls=summary.tool_calls,
        tool_failures=summary.tool_failures,
        files_changed=len(summary.files),
        lines_added=summary.lines_added,
        lines_removed=summary.lines_removed,
        commits=len(summary.commits),
        pull_requests=len(summary.pull_requests),
        pull_request_urls=" ".join(each.url for each in summary.pull_requests if each.url),
        findings=summary.findings,
    )
    last_at, last_digest = summary.reported
    digest = identity(msgspec.json.encode(report).decode())
    if digest == last_digest:
        return []
    # The latest report must be the last in time, also when only a correction brought it about.
    report.at = max(summary.ended, last_at + 1)
    report.key = identity(f"session report {report.at} {digest}")
    summary.reported = report.at, digest
    (by_cost, by_avoidable), avoidable = summary.ranks, sum(f.avoidable for f in summary.findings)
    ranks = max(summary.spend.cost, by_cost + 1), max(avoidable, by_avoidable + 1)
    report.ranks = summary.ranks = ranks
    return [report]
