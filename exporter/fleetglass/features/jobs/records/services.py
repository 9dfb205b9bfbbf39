"""The machine, and the services on it that a fleet relies on."""

from enum import StrEnum

from fleetglass.core.privacy.content import Name
from fleetglass.core.records.base import Fact
from fleetglass.core.records.clock import Millis


class Downtime(Fact, tag="downtime"):
    """A period in which the machine could start nothing."""

    start: Millis
    end: Millis
    # It ended with a boot, so it may have begun at any time after `start`.
    off: bool


class ServiceStatus(StrEnum):
    RUNNING = "running"
    LOADED = "loaded"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


class Supervisor(Fact, tag="supervisor"):
    service: Name
    status: ServiceStatus


class Inbox(Fact, tag="inbox"):
    """A Pizza Bot inbox."""

    url: Name
    available: bool
