"""The labels that a series carries out of this machine."""

import re
from collections.abc import Mapping

from fleetglass.core.errors import Problem
from fleetglass.core.privacy.content import Level
from fleetglass.core.signals.catalogue import METRICS
from fleetglass.core.signals.lengths import MAX_LABEL_BYTES, cut
from fleetglass.core.signals.metric import Series

JOB = "fleetglass"
_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")


def label_pairs(series: Series, level: Level) -> dict[str, str]:
    """A series' labels, cut to length, without the empty ones and those that a level withholds."""
    metric, values = series
    withheld = metric.private if metric.private and not level.allows(Level.LOGS) else ()
    pairs = zip(metric.labels, values, strict=True)
    return {
        name: cut(str(value), MAX_LABEL_BYTES)
        for name, value in pairs
        if value and name not in withheld
    }


def is_copied(series: Series) -> bool:
    """Whether it counts sessions that were copied here from another machine."""
    metric, values = series
    return metric.labels[-1:] == ("copied",) and bool(values[-1])


def checked(labels: Mapping[str, str]) -> dict[str, str]:
    """The user's own labels, none of which may replace one of ours."""
    ours = {"job", "instance"}.union(*(metric.labels for metric in METRICS.values()))
    for name in labels:
        if name in ours:
            advice = "Use the `machine` setting" if name == "instance" else "Choose another name"
            raise Problem(f"labels: fleetglass sets {name} itself. {advice}.")
        if not _NAME.fullmatch(name):
            raise Problem(f"labels: {name} is no label name. Use letters, digits and `_`.")
    return {name: value for name, value in labels.items() if value}
