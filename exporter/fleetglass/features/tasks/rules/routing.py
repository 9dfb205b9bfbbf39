"""Which model a task gets, and what it is expected to use and to cost."""

from collections.abc import Mapping

from fleetglass.core.records.clock import Millis
from fleetglass.core.settings import Settings
from fleetglass.features.coding.records.activity import Nanos, Usage
from fleetglass.features.coding.rules.prices import Prices
from fleetglass.features.tasks.database.listing import money
from fleetglass.features.tasks.database.rows import Attempt, Task, TaskType
from fleetglass.features.tasks.database.store import Store
from fleetglass.features.tasks.records import Criticality

MODELS: Mapping[Criticality, str] = {
    "low": "claude-haiku-5-5",
    "medium": "claude-sonnet-5-6",
    "high": "claude-opus-5-6",
    "critical": "claude-fable-5-2",
}
# First guesses. An agent reads its context again at every step, so most of it is cache reads.
DEFAULT_USAGE: Mapping[TaskType, Usage] = {
    "feature": (4000, 24_000, 900_000, 70_000, 0, 0),
    "bugfix": (3000, 10_000, 550_000, 45_000, 0, 0),
    "refactor": (3000, 18_000, 750_000, 60_000, 0, 0),
    "tests": (2000, 14_000, 450_000, 40_000, 0, 0),
    "docs": (2000, 7000, 200_000, 30_000, 0, 0),
    "research": (5000, 6000, 400_000, 65_000, 0, 0),
}
# An estimate is the mean of a type's latest finished tasks. Until there are so many, the default
# counts as one of them.
LEARNT_FROM = 20


def tokens_in(usage: Usage) -> int:
    return sum(usage[:5])


class Routing:
    """It remembers what it has learnt, so make one for each piece of work."""

    def __init__(self, settings: Settings, store: Store, now: Millis) -> None:
        self.prices = Prices(settings.prices)
        self._models = {**MODELS, **settings.task_models}
        self._store, self._now = store, now
        self._expected: dict[TaskType, Usage] = {}

    def route(self, task: Task) -> str:
        """Set its model and estimates, and say what was decided."""
        if not task.overridden:
            task.model = self._models[task.criticality]
        usage = self.expected(task.type)
        task.estimate_tokens = tokens_in(usage)
        task.estimate, task.top_estimate = self.cost(task.model, usage), self.top_cost(usage)
        why = "override" if task.overridden else "the table"
        return f"{task.criticality} {task.type} to {task.model} by {why}, {money(task.estimate)}"

    def expected(self, type: TaskType) -> Usage:
        if type not in self._expected:
            runs = self._store.find(
                Attempt,
                "NOT simulated AND EXISTS (SELECT 1 FROM tasks t WHERE t.id = task"
                " AND t.round = attempts.round AND t.state = 'done' AND t.type = ?)"
                " ORDER BY ended DESC LIMIT ?",
                *(type, LEARNT_FROM),
            )
            seen = [*(run.usage for run in runs), DEFAULT_USAGE[type]][:LEARNT_FROM]
            means = (sum(counts) // len(seen) for counts in zip(*seen, strict=True))
            self._expected[type] = tuple(means)  # type: ignore[assignment]
        return self._expected[type]

    def cost(self, model: str, usage: Usage) -> Nanos | None:
        found = self.prices.of(model, "", 0, self._now, usage)
        return found[0] if found else None

    def top_cost(self, usage: Usage) -> Nanos | None:
        return self.cost(self._models["critical"], usage)

    def cheapest(self) -> str:
        def dearness(model: str) -> float:
            cost = self.cost(model, DEFAULT_USAGE["docs"])
            return float("inf") if cost is None else cost

        return min(self._models.values(), key=dearness)
