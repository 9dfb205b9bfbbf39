"""Questions about tokens and money, answered from totals alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.ledger.outbox import FOREVER
from fleetglass.core.ledger.totals import Values
from fleetglass.core.records.clock import QUARTER, Millis
from fleetglass.features.coding.ledger.steps import StepLog
from fleetglass.features.coding.records.activity import ModelCall
from fleetglass.features.coding.records.activity.model_calls import USAGE_TOTALS
from fleetglass.features.coding.records.usage import Spend

# Longer than any name, and shorter than SQLite's limit.
MAX_PATTERN_CHARS = 5000


class SpendKey(NamedTuple):
    """The labels of USAGE_TOTALS, and a quarter of an hour: what one of its rows is kept under."""

    project: str
    model: str
    repository: str
    copied: str
    job: str
    client: str
    session: str
    segment: int
    mode: str
    band: int
    quarter: int
    branch: str = ""
    skill: str = ""
    mcp_server: str = ""
    subagent: str = ""

    @classmethod
    def of(cls, call: ModelCall) -> "SpendKey":
        labels = dict(zip(USAGE_TOTALS.labels, call.labels, strict=True))
        return cls(**labels, quarter=(call.at or 0) // QUARTER)


class Spending:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db

    def by(
        self,
        columns: Sequence[str],
        since: Millis = 0,
        until: Millis = FOREVER,
        like: Mapping[str, str] | None = None,
        **equal: str,
    ) -> dict[tuple[Any, ...], Spend]:
        """Spend grouped by labels of USAGE_TOTALS or by `quarter`, between quarters of an hour."""
        assert {*columns, *equal, *(like or ())} <= set(SpendKey._fields)
        conditions: dict[str, object] = {f"{name} = ?": value for name, value in equal.items()}
        for name, value in (like or {}).items():
            conditions[f"{name} LIKE ? ESCAPE '!'"] = pattern(value)
        if since:
            conditions["quarter >= ?"] = since // QUARTER
        if until != FOREVER:
            conditions["quarter < ?"] = until // QUARTER
        selected = [*columns, *(f"sum({name})" for name in Spend._fields)]
        # With a plus, SQLite sorts the rows, which is quicker than walking the index by time.
        groups = ["+quarter" if name == "quarter" else name for name in columns]
        rows = self._db.rows(
            f"SELECT {', '.join(selected)} FROM usage_totals"
            f" WHERE {' AND '.join(conditions) or 1} GROUP BY {', '.join(groups) or 'NULL'}",
            *conditions.values(),
        )
        split = len(columns)
        # A correction can leave a row with nothing in it.
        return {row[:split]: Spend._make(row[split:]) for row in rows if any(row[split:])}

    def rows(self, until: Millis = FOREVER, **equal: str) -> dict[SpendKey, Spend]:
        found = self.by(SpendKey._fields, 0, until, None, **equal)
        return {SpendKey._make(bucket): spend for bucket, spend in found.items()}

    def successes(self, since: Millis, until: Millis) -> dict[str, int]:
        """Each job's successful runs, over which its cost is shared."""
        return dict(
            self._db.rows(
                "SELECT job, sum(runs) FROM run_totals"
                " WHERE outcome = 'success' AND quarter >= ? AND quarter < ? GROUP BY job",
                since // QUARTER,
                until // QUARTER,
            )
        )


def pattern(name: str) -> str:
    """For `LIKE ? ESCAPE '!'`, which ignores case. A `*` stands for any characters."""
    name = name.strip()[:MAX_PATTERN_CHARS].encode(errors="replace").decode()
    return re.sub("[!%_]", r"!\g<0>", name).replace("*", "%")


def correct(ledger: Ledger, steps: Iterable[tuple[SpendKey, Spend]]) -> None:
    """Add to the totals of usage whose records have been pruned."""
    by_row: dict[tuple[Any, int], list[Spend]] = defaultdict(list)
    labels = attrgetter(*USAGE_TOTALS.labels)
    for bucket, step in steps:
        by_row[labels(bucket), bucket.quarter].append(step)
    totals = {row: Spend.total(own) for row, own in by_row.items()}
    changed: dict[tuple[Any, int], Values] = {
        row: total for row, total in totals.items() if any(total)
    }
    ledger.sums.add_to(USAGE_TOTALS, changed)
    session = USAGE_TOTALS.labels.index("session")
    ledger.part(StepLog).mark({row[session] for row, _ in changed})
