"""How a feature lists its sources, without importing them."""

from enum import IntEnum
from typing import NamedTuple


class Stage(IntEnum):
    """The order of reading: what a later source refers to is read before it."""

    RUNS = 1
    SPOOL = 2
    BOARDS = 3
    TRANSCRIPTS = 4
    LOGS = 5


class Listed(NamedTuple):
    name: str
    # Its class, from the package that lists it.
    path: str
    stage: Stage
    # Whether it bears on what was spent or by whom, so that `cost` reads it.
    spending: bool = False
