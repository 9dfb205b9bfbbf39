"""What a metric declares."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class MetricKind(StrEnum):
    GAUGE = "gauge"
    COUNTER = "counter"
    # Pushed only: one sample per event, at the event's time. Total it with sum_over_time.
    AMOUNT = "amount"


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    kind: MetricKind
    help: str
    labels: tuple[str, ...] = ()
    # Labels whose values users choose, in the order in which they fold past the series cap.
    folds: tuple[str, ...] = ()
    # Labels that hold content, and so stay empty for a destination at the `metadata` level.
    private: tuple[str, ...] = ()
    # Whether values can be added up, and so be corrected by a negative one.
    additive: bool = True
    # Whether other metrics say the same, so that `lean_push` can leave it out.
    spare: bool = False
    # For an amount: the counter or gauge that sums it, and then any counter of corrections.
    counters: tuple["Metric", ...] = ()
    mean_over: "MeanOver | None" = None


class MeanOver(NamedTuple):
    """For an amount that cannot be added up: the counter of its events, and PromQL matchers."""

    counter: Metric
    matchers: tuple[str, ...] = ()


# A metric and the values of its labels, in their declared order.
Series = tuple[Metric, tuple[str, ...]]
Sample = tuple[Metric, tuple[str, ...], float]


def gauge(
    name: str, help: str, *labels: str, private: tuple[str, ...] = (), spare: bool = False
) -> Metric:
    return Metric(
        f"fleetglass_{name}",
        MetricKind.GAUGE,
        help,
        labels,
        private=private,
        additive=False,
        spare=spare,
    )


def counter(
    name: str, help: str, *labels: str, folds: tuple[str, ...] = (), spare: bool = False
) -> Metric:
    return Metric(f"fleetglass_{name}_total", MetricKind.COUNTER, help, labels, folds, spare=spare)


def amount(name: str, help: str, *labels: str, folds: tuple[str, ...]) -> Metric:
    return Metric(f"fleetglass_{name}_amount", MetricKind.AMOUNT, help, labels, folds)
