"""Conditions that someone should know about."""

from enum import StrEnum

from fleetglass.core.privacy.content import Line, Name
from fleetglass.core.records.base import Fact, Record
from fleetglass.core.records.clock import Millis


class Severity(StrEnum):
    """From the most severe."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


class Alert(Fact, tag="alert"):
    kind: str
    severity: Severity
    # What sort of thing it is about, and which one. There is at most one alert for each pair.
    subject: str
    id: Name
    # What its age counts from.
    since: Millis | None = None
    detail: Line = ""
    # The garden that it is in, where ids are unique only within one.
    place: Name = ""


class AlertEvent(Record, tag="alert_event"):
    """An alert opening or clearing."""

    kind: str
    severity: Severity
    subject: str
    id: Name
    place: Name
    detail: Line
    opened: bool
