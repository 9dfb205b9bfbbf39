"""Results computed from the ledger, each kept until what it depends on changes."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """One result for each key. Results are shared between callers, who must not change them."""

    def __init__(self) -> None:
        self._entries: dict[object, tuple[object, Any]] = {}

    def get(self, key: object, version: object, compute: Callable[[], T]) -> T:
        """The result kept under `key`, computed again if it is of another version."""
        entry: tuple[object, T] | None = self._entries.get(key)
        if entry is None or entry[0] != version:
            entry = self._entries[key] = version, compute()
        return entry[1]

    def clear(self) -> None:
        self._entries.clear()
