"""The lengths past which a stock backend refuses a whole series or log entry."""

# Mimir's `max_label_value_length`.
MAX_LABEL_BYTES = 2048
# Loki's `max_line_size`.
MAX_BODY_BYTES = 256 << 10
# A quarter of what Loki takes for all the attributes of an entry.
MAX_ATTRIBUTE_BYTES = 16 << 10

_MARK = "…".encode()
_WIDEST_CHARACTER = 4


def cut(text: str, limit: int) -> str:
    """At most so many bytes of UTF-8, ending in a mark if there were more."""
    if len(text) * _WIDEST_CHARACTER <= limit or len(start := text[: limit + 1].encode()) <= limit:
        return text
    return start[: limit - len(_MARK)].decode(errors="ignore") + _MARK.decode()
