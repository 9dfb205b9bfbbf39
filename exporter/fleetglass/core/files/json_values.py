"""Values from JSON that people and scripts write, where any type may stand in for another."""

import json
from typing import Any

# Beyond any real count, order or duration in seconds, and safe to store as milliseconds.
MAX_NUMBER = 1e12


def text(value: object) -> str:
    """Any JSON value as text."""
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False)


def number(value: Any) -> float | None:
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return found if abs(found) < MAX_NUMBER else None
