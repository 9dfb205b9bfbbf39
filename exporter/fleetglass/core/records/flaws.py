"""Input that could not be read."""

from fleetglass.core.privacy.content import Name
from fleetglass.core.records.base import Fact


class Flaw(Fact, tag="flaw"):
    """It stands until its file is mended or removed, and stops nothing else."""

    file: Name
    cause: Name
