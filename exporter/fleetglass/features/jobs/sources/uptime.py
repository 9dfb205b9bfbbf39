"""When the machine slept or was off, worked out from its clocks."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from fleetglass.core.records.clock import SECOND, Millis, wall_clock
from fleetglass.features.jobs.records.services import Downtime

# A smaller difference between the clocks is a correction of the time.
SHORTEST_SLEEP = 30 * SECOND


class Clocks(NamedTuple):
    wall: Millis
    # Counts from the boot and stands still during sleep, on Linux and macOS alike.
    awake: Millis


def read_clocks() -> Clocks:
    return Clocks(wall_clock(), time.monotonic_ns() // 1_000_000)


def boot_time() -> Millis:
    import psutil

    return round(psutil.boot_time() * SECOND)


def downtimes(before: Clocks, after: Clocks, boot: Millis = 0) -> Iterator[Downtime]:
    """What lay between two readings.

    The clocks tell how long the machine slept, but not when. A long gap, which means that the
    exporter was off, therefore counts only if the machine slept through most of it.
    """
    if boot > before.wall:
        yield Downtime(before.wall, boot, off=True)
        before = Clocks(boot, 0)
    awake = after.awake - before.awake
    asleep = after.wall - before.wall - awake
    if awake >= 0 and asleep > max(awake, SHORTEST_SLEEP):
        yield Downtime(before.wall, after.wall, off=False)
