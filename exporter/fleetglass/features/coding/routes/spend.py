"""What `fleetglass cost --json` reports."""

from datetime import date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Query
from pydantic import BaseModel

from fleetglass.core.errors import Invalid
from fleetglass.features.coding.rules.spend_gaps import spend_gaps
from fleetglass.features.coding.rules.spend_report import Row, report
from fleetglass.sidecar.section import Section, Sidecar

Group = Literal["day", "week", "month", "project", "repository", "model", "session", "job"]
# Midnight of a day outside these cannot be placed in every zone.
Day = Annotated[date | None, Query(gt=date(1970, 1, 2), lt=date(9000, 1, 1))]


class Spend(BaseModel):
    """Dollars are list-price estimates. Each row has its groups' names, and the totals' figures."""

    rows: list[Row]
    totals: Row
    unpriced_models: list[str]
    complete: bool
    warnings: list[str]


def section(sidecar: Sidecar) -> Section:
    router = Section("cost")

    @router.get("/api/cost")
    def cost(
        by: Annotated[tuple[Group, ...], Query()] = ("day",),
        since: Day = None,
        until: Day = None,
        timezone: ZoneInfo | None = None,
    ) -> Spend:
        """Tokens and estimated spend. Both days are included."""
        if since and until and since > until:
            raise Invalid("`since` is after `until`. Swap them.")
        with sidecar.view() as view:
            made = report(view.ledger, list(dict.fromkeys(by)), since, until, timezone)
            gaps = spend_gaps(view.ledger)
        return Spend(
            rows=made.rows,
            totals=made.totals,
            unpriced_models=made.unpriced_models,
            complete=not gaps,
            warnings=gaps,
        )

    return router
