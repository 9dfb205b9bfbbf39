"""What a metric declares."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    GAUGE = "gauge"
    COUNTER = "counter"
    # Pushed only: one sample per event, at the event's time. Total it with sum_over_time.
    AMOUNT = "amount"


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    kind: Kind
    help: str
    labels: tuple[str, ...] = ()
    # Labels whose values users choose, in the order in which they fold past the series cap.
    folds: tuple[str, ...] = ()
    # Labels that hold content, and so stay empty for a destination at the `metadata` level.
    private: tuple[str, ...] = ()
    # Whether values can be added up, and so be corrected by a negative one.
    additive: bool = True
    # Whether amounts or rows say the same, so that a lean push leaves it out.
    spare: bool = False


# A metric and the values of its labels, in their declared order.
Series = tuple[Metric, tuple[str, ...]]
Sample = tuple[Metric, tuple[str, ...], float]


def gauge(
    name: str, help: str, *labels: str, private: tuple[str, ...] = (), spare: bool = False
) -> Metric:
    return Metric(f"fleetglass_{name}", Kind.GAUGE, help, labels, (), private, False, spare)


def counter(
    name: str, help: str, *labels: str, folds: tuple[str, ...] = (), spare: bool = False
) -> Metric:
    return Metric(f"fleetglass_{name}_total", Kind.COUNTER, help, labels, folds, spare=spare)


def amount(
    name: str, help: str, *labels: str, folds: tuple[str, ...], additive: bool = True
) -> Metric:
    return Metric(f"fleetglass_{name}_amount", Kind.AMOUNT, help, labels, folds, (), additive)
