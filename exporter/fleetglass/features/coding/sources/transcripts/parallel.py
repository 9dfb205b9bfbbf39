"""Parsing a large backlog on several cores, while this process also books what is found."""

import os
from collections.abc import Iterator
from functools import partial

import msgspec

from fleetglass.core.processes.workers import Workers
from fleetglass.features.coding.sources.transcripts.thread import Options
from fleetglass.features.coding.sources.transcripts.units import TASK_BYTES, Findings, Parser, Unit

# One process books what the workers parse, and cannot keep up with more of them.
MAX_WORKERS = 3


def parse_in_order(parse: Parser, units: list[Unit], options: Options) -> Iterator[Findings]:
    groups, decoder = list(_groups(units)), msgspec.msgpack.Decoder(list[Findings])
    tasks = [group for group in groups if not _is_too_large(group)]
    spare_cores = min((os.cpu_count() or 1) - 1, MAX_WORKERS)
    with Workers(partial(_parse, parse, options), tasks, spare_cores) as workers:
        for group in groups:
            if _is_too_large(group):
                yield from parse(group[0], options)
            else:
                yield from decoder.decode(workers.next_result())


def _is_too_large(group: list[Unit]) -> bool:
    """To be held in memory at once. Such a unit is alone in its group."""
    return group[0].unread > 2 * TASK_BYTES


def _groups(units: list[Unit]) -> Iterator[list[Unit]]:
    group, size = list[Unit](), 0
    for unit in units:
        if group and size + unit.unread > TASK_BYTES:
            yield group
            group, size = [], 0
        group.append(unit)
        size += unit.unread
    yield group


def _parse(parse: Parser, options: Options, units: list[Unit]) -> bytes:
    return msgspec.msgpack.encode([part for unit in units for part in parse(unit, options)])
