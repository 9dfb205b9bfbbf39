"""Words and panels for work items, on whichever boards matchers select."""

from collections.abc import Mapping

from grafana_foundation_sdk.models.dashboard import Panel

from fleetglass.bundle.dashboards import looks
from fleetglass.bundle.dashboards.links import SAME_RANGE, action, cell, link, to_rows_agent
from fleetglass.bundle.dashboards.listings import LISTED_ENTRIES, act, age, listing, newest, ranked
from fleetglass.bundle.dashboards.panels import bars, stat
from fleetglass.bundle.dashboards.queries import STEP, entries, or_zero, series, total
from fleetglass.bundle.dashboards.tables import MACHINE, Column, promql, table
from fleetglass.features.gardens.metrics import garden as garden_metrics
from fleetglass.features.gardens.rules.goals import Blocked, Bucket
from fleetglass.features.work.metrics import work as m

OUTCOME_COLOURS = {"failed": looks.BAD, "canceled": looks.IDLE, "done": looks.GOOD}
STATE_LOOK = looks.named(
    {
        **OUTCOME_COLOURS,
        "running": looks.ACTIVE,
        "stale": looks.WATCH,
        "unreadable": looks.WATCH,
    }
)
STATE = Column("State", "state", STATE_LOOK, 100)
AGENT = Column("Agent", "agent", width=150, link=to_rows_agent())
PRIORITY = Column("Priority", "priority", width=85)
TITLE = Column("Title", "title")
ACT = act(action("Open", "/work", f"board={cell('board')}", f"id={cell('id')}"))
BUCKET_COLOURS: Mapping[str, str] = {
    Bucket.RUNNING: looks.ACTIVE,
    Bucket.ACTIVE: looks.ACTIVE,
    Bucket.ELIGIBLE: looks.PLAIN,
    Bucket.BLOCKED: looks.WATCH,
}
BLOCKED_BY = looks.look(
    "string",
    words={
        Blocked.UNASSIGNED: ("no plant", looks.PLAIN),
        Blocked.DEPENDENCY: ("another goal", looks.PLAIN),
        Blocked.NOT_BEFORE: ("its start time", looks.PLAIN),
        Blocked.CONVERSATION_HOP: ("a hop", looks.PLAIN),
        Blocked.PLANT_BUSY: ("a busy plant", looks.PLAIN),
    },
)


def since(*matchers: str) -> Column:
    return age("For", series(m.WORK_ITEM_SINCE, *matchers))


def tally(title: str, about: str, found: str, shown: looks.Look, *boards: str, empty: str) -> Panel:
    """A sum that is zero while the boards exist, and `empty` where they do not."""
    given = f"count({series(m.WORK_ITEMS, *boards)})"
    return stat(title, about, or_zero(f"sum({found})", given=given), shown, empty=empty)


def ended_over_time(*matchers: str) -> Panel:
    def part(outcome: str) -> str:
        some = total(m.WORK_FINISHED_AMOUNT, *matchers, f'outcome="{outcome}"', over=STEP)
        return or_zero(some, given=total(m.WORK_FINISHED_AMOUNT, *matchers, over=STEP))

    return bars(
        "Ended by outcome",
        "Each bar counts the items that ended in its time.",
        {outcome: (part(outcome), colour) for outcome, colour in OUTCOME_COLOURS.items()},
        empty="Nothing ended in this range.",
    )


def lately_ended(boards: str, origin: tuple[str, str]) -> Panel:
    """`origin` is a column's title, and the attribute that says where an item came from."""
    to_trace = link("Open its trace", "Run", f"var-trace={cell('trace_id')}", SAME_RANGE)
    return table(
        "Lately ended",
        f"The newest {LISTED_ENTRIES}, with the time from creation to end. Click a time for the "
        "item's trace.",
        newest(
            "Ended",
            entries("work", f'fleetglass_work_board=~"{boards}"'),
            to_trace,
            item=".fleetglass_work_id",
            origin=f'or .{origin[1]} "-"',
            agent='or .gen_ai_agent_name "-"',
            title="or .fleetglass_work_title .fleetglass_work_id",
            state=".fleetglass_outcome",
            result='or .fleetglass_work_result "-"',
            took='or .fleetglass_duration_seconds "NaN"',
        ),
        Column(origin[0], "origin", width=150),
        Column("Agent", "agent", width=150),
        TITLE,
        Column("Outcome", "state", STATE_LOOK, 90),
        Column("Result", "result"),
        Column("Took", "took", looks.SECONDS, 95),
        hidden=("trace_id",),
        sort="Ended",
        descending=True,
        empty="Nothing ended in this range, or its log entry has not reached Loki.",
    )


def goals(title: str, *matchers: str) -> Panel:
    rows = series(garden_metrics.GARDEN_GOAL, *matchers)
    turn = series(garden_metrics.GARDEN_DISPATCH_ORDER, *matchers)
    to_garden = link("Open this garden", "Garden", f"var-garden={cell('garden')}")
    return listing(
        title,
        "Open goals, and what blocks them. Turn is an eligible goal's place in its lane. Titles "
        "are withheld at the content level `metadata`.",
        ranked("Bucket", garden_metrics.GARDEN_GOAL, "bucket", BUCKET_COLOURS),
        Column("Blocked by", "blocked_reason", BLOCKED_BY, 130),
        Column("Turn", promql(turn), looks.COUNT, 70),
        TITLE,
        PRIORITY,
        Column("Type", "type", width=90),
        Column("Goal", "goal", width=230),
        Column("Plant", "plant", width=110),
        age("Age", rows),
        Column("Garden", "garden", width=100, link=to_garden),
        MACHINE,
        of=rows,
        key="garden, goal",
        sort="Bucket",
        descending=True,
        then=["Age"],
        empty="No goal is open, or no garden is named in the gardens setting.",
    )
