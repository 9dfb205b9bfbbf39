"""Who changed what."""

from fleetglass.core.privacy.content import Line, Name
from fleetglass.core.records.base import Record


class Audit(Record, tag="audit"):
    """An action that was carried out or refused."""

    # Such as "queue.retry".
    action: str
    target: Name
    # Through what it was asked for, such as "page", "api" or "cli".
    via: str
    # "done" or "refused", and why.
    outcome: str = "done"
    error: Line = ""
    detail: Line = ""
    trace_id: bytes = b""
    span_id: bytes = b""
