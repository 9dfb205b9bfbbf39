"""Alerts."""

from fleetglass.core.signals.metric import gauge

_ALERT = ("alert", "severity", "subject", "id", "place")

ALERT = gauge(
    "alert", "1 while an alert is open, and 0 once it clears. `place` names a garden.", *_ALERT
)
ALERT_SINCE = gauge(
    "alert_since_timestamp_seconds",
    "Since when an open alert's condition has held, with its particulars.",
    *_ALERT,
    "detail",
    private=("detail",),
)
ALERTS_OPEN = gauge("alerts_open", "Open alerts.", "severity")
