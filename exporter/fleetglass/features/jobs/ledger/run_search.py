"""Whole runs, found by what a person knows of them: their agent, job, number or trace."""

from functools import lru_cache

import cramjam

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import FOREVER, INDEX_BITS, Place
from fleetglass.core.records.clock import Millis
from fleetglass.features.jobs.ledger.runs import RunIndex
from fleetglass.features.jobs.records.runs import Outcome, Run

# An open page asks for its trace again at every change.
REMEMBERED_TRACES = 64


def newest(
    ledger: Ledger,
    limit: int,
    *,
    agent: str | None = None,
    job: str | None = None,
    outcome: Outcome | None = None,
    number: str | None = None,
    since: Millis = 0,
    before: Millis = FOREVER,
) -> list[Run]:
    """Newest first. Runs of excluded agents are left out."""
    if job is not None and agent is None:
        # The index begins with the agent.
        agent = ledger.part(RunIndex).owners.get(job, "")
    given = {"agent": agent, "job": job, "outcome": outcome, "number": number}
    wanted = {column: value for column, value in given.items() if value is not None}
    # Spelt out for failures, so that SQLite sees that their own index applies.
    failed = " AND outcome = 'failed'" if outcome is Outcome.FAILED else ""
    rows = ledger.db.rows(
        f"SELECT place FROM runs WHERE agent != '' AND at >= ? AND at < ?{failed}"
        + "".join(f" AND {column} = ?" for column in wanted)
        + " ORDER BY at DESC, place DESC LIMIT ?",
        since,
        before,
        *wanted.values(),
        limit,
    )
    # In the order of the outbox, so that each page is decoded once.
    changes = {place: ledger.outbox.entry(place) for (place,) in sorted(rows)}
    return [change.new for (place,) in rows if (change := changes[place])]


class Traces:
    """No index holds trace ids, so pages are searched as bytes, and none twice for one trace."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._search = lru_cache(REMEMBERED_TRACES)(_Search)

    def run(self, trace_id: bytes) -> Run | None:
        search = self._search(trace_id)
        search.go_on(self._ledger)
        found = self._ledger.records.find([search.key]).get(search.key)
        return found if isinstance(found, Run) and found.agent else None


class _Search:
    def __init__(self, trace_id: bytes) -> None:
        self._trace_id = trace_id
        self._start: Place = 0
        self.key = 0

    def go_on(self, ledger: Ledger) -> None:
        if not self.key and self._start < (end := ledger.outbox.end()):
            query = "SELECT DISTINCT place >> ? FROM runs WHERE place >= ? ORDER BY 1 DESC"
            pages = ledger.db.rows(query, INDEX_BITS, self._start)
            self.key = next(filter(None, (self._key_in(ledger, seq) for (seq,) in pages)), 0)
            self._start = end

    def _key_in(self, ledger: Ledger, seq: int) -> int:
        for entries, body in ledger.db.rows("SELECT entries, body FROM outbox WHERE seq = ?", seq):
            if self._trace_id in bytes(cramjam.zstd.decompress(body)):
                # A run that started others in its trace ends, and so arrives, after them.
                for index in reversed(range(entries)):
                    record = ledger.outbox.entry((seq << INDEX_BITS) + index).new
                    if isinstance(record, Run) and record.trace_id == self._trace_id:
                        return record.key
        return 0
