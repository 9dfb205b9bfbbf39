"""What the ledger has booked in the sessions that a budget covers."""

from typing import Any

from fleetglass.core.ledger.database import as_json
from fleetglass.core.ledger.ledger import Ledger
from fleetglass.core.records.clock import QUARTER, Millis
from fleetglass.features.coding.records.usage import Nanos
from fleetglass.features.tasks.records import Budget, job_of

_COLUMNS = "SELECT session, quarter, cost FROM"
# Only with the condition on cost can SQLite use the partial index `spend_by_project`.
_NAMED = (
    f"{_COLUMNS} usage_totals AS used WHERE project = ?1 AND quarter >= ?2 AND cost != 0"
    " AND session NOT IN (SELECT value FROM json_each(?3))"
)
_BY_THE_BOARD = f"job = '{job_of('')}' || project"
# Sessions that were booked to the project by name, whether or not their folder has that name too.
_STARTED_FOR = (
    f"{_NAMED} AND ({_BY_THE_BOARD} OR NOT EXISTS"
    " (SELECT 1 FROM workplaces WHERE session = used.session AND project = ?1))"
)
# In its repository or, without one, in or below its folder; but not started for another project.
_IN_WORKSPACE = (
    f"{_COLUMNS} workplaces CROSS JOIN usage_totals USING (session, project)"
    f" WHERE quarter >= ?2 AND NOT {_BY_THE_BOARD} AND CASE WHEN identity AND ?4 != '[]'"
    " THEN identity IN (SELECT value FROM json_each(?4)) ELSE substr(way, 1, length(?5)) = ?5 END"
)


class Covered:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db

    def total(self, budget: Budget, since: Millis) -> Nanos:
        return int(self._rows("coalesce(sum(cost), 0)", "", budget, since)[0][0])

    def by_session(self, budget: Budget, since: Millis) -> dict[str, Nanos]:
        return dict(self._rows("session, sum(cost)", "GROUP BY 1", budget, since))

    def by_quarter(self, budget: Budget) -> list[tuple[str, Millis, Nanos]]:
        """Each session's cost in each quarter of an hour."""
        grouped = "GROUP BY 1, 2 HAVING sum(cost) > 0"
        return self._rows(f"session, quarter * {QUARTER}, sum(cost)", grouped, budget, 0)

    def _rows(self, selected: str, grouped: str, budget: Budget, since: Millis) -> list[Any]:
        covered = _NAMED
        values = list[object]((budget.project, since // QUARTER, as_json(budget.disowned)))
        if budget.way:
            covered = f"{_STARTED_FOR} UNION ALL {_IN_WORKSPACE}"
            values += as_json(budget.repository), budget.way
        return self._db.rows(f"SELECT {selected} FROM ({covered}) {grouped}", *values)
