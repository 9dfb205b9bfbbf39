"""Input that could not be read."""

from fleetglass.records.base import Fact
from fleetglass.records.content import Name


class Flaw(Fact, tag="flaw"):
    """It stands until its file is mended or removed, and stops nothing else."""

    file: Name
    cause: Name
