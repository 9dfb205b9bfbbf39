"""When to try again after failures."""

import random
import time

FIRST_PAUSE_SECONDS = 0.5
# So that delivery resumes soon after a backend does.
MAX_PAUSE_SECONDS = 15
MAX_RETRY_AFTER_SECONDS = 300
# `export` gives up after this many failures in a row, or this long after the first.
MAX_FAILURES = 4
MAX_FAILING_SECONDS = 30


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.error = ""
        self._failures = 0
        self._began = self._until = 0.0

    def fail(self, error: str, retry_after: float = 0, took: float = 0) -> None:
        now = time.monotonic()
        self._began = self._began if self._failures else now - took
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 10), MAX_PAUSE_SECONDS)
        # The jitter keeps a team's machines from all returning at once.
        pause *= random.uniform(0.5, 1)
        self._until = now + max(pause, min(retry_after, MAX_RETRY_AFTER_SECONDS))
        self._failures += 1
        self.error = error

    @property
    def seconds_left(self) -> float:
        return max(self._until - time.monotonic(), 0)

    @property
    def exhausted(self) -> bool:
        """Whether `export` should give up. `serve` goes on trying."""
        return self._failures >= MAX_FAILURES or self._until - self._began > MAX_FAILING_SECONDS
