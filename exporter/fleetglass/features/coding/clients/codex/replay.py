"""Where a fork's or a subagent's own work begins.

Its rollout can open with a copy of its parent's, under new times and with no mark at its end.
The evidence, strongest first:

1. Ids. A turn's id holds the time when it was made, and a usage record names its thread.
2. The parent's rollout, which has the rows that were copied.
3. Pace. Only a model that has had time to answer can have caused a row.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from fleetglass.core.records.clock import SECOND, Millis
from fleetglass.features.coding.clients.codex.schema import (
    CodexTokens,
    Event,
    Payload,
    minted,
    origin_of,
)

# No model answers sooner than this after the prompt or its last answer.
QUICKEST_ANSWER = SECOND
# If nothing says that a subagent was forked, only rows this close together count as a copy.
QUICKEST_UNMARKED = 50
# A row that came after a pause is the thread's own unless the copy goes on within this time.
LONGEST_STALL = 30 * SECOND


def row_of(kind: str, payload: Payload) -> Hashable:
    """What a line of usage has in common with its copies. None for any other line."""
    if kind == "token_count" and payload.info:
        return payload.info.total_token_usage or payload.info.last_token_usage
    return (payload.response_id, payload.usage) if kind == "token_usage_record" else None


class Replay:
    """Looks for the end of the copy in the lines that follow a rollout's header."""

    def __init__(self, header: Event, parent_rows: Callable[[], Counter[Hashable]]) -> None:
        self._began, _, fields = header
        self._id, self._born = fields.id, minted(fields.id) or self._began
        self._read_parent_rows = parent_rows
        # For a subagent, the highest of those above it that the copied headers name.
        self.ancestor = origin_of(fields).spawner
        self._forked, self._first_turn_is_suspect = bool(fields.forked_from_id), False
        # Counts of lines: those known to be copied, and those before the latest turn.
        self._copied = self._turn = 0
        self._turns = 0
        self._in_parents_turn = self._has_prompts = self._awaits_prompt = False
        # The latest row, and when the request for the next could have been sent at the earliest.
        self._row: Hashable = None
        self._recorded: CodexTokens | None = None
        self._asked = self._began
        # Where own work seems to begin, and the time of the row that suggests it.
        self._likely: tuple[int, Millis] | None = None

    @property
    def waits_for_clock(self) -> bool:
        """Whether an open question will be settled even if the rollout does not grow."""
        return bool(self._likely)

    def length(self, events: Iterator[Event], now: Millis) -> int | None:
        """How many of the lines are copied. None while no work of its own is known."""
        for index, (at, kind, payload) in enumerate(events):
            if self._likely and at > self._likely[1] + LONGEST_STALL and not self._is_turn_of_copy:
                return self._likely[0]
            if at < self._began and not minted(payload.turn_id):
                # Some versions keep the parent's times.
                self._copied_to(index)
            elif kind == "session_meta" and payload.id != self._id:
                self._forked = self._first_turn_is_suspect = True
                if payload.id == self.ancestor:
                    self.ancestor = origin_of(payload).spawner or self.ancestor
            elif kind in ("task_started", "user_message", "turn_context"):
                if self._is_own_turn(index, at, kind, payload):
                    return self._start
            elif (row := row_of(kind, payload)) and self._is_own_row(index, at, row, payload):
                return self._start
        if self._likely and now > self._likely[1] + LONGEST_STALL:
            return self._likely[0]
        return None

    @property
    def _start(self) -> int:
        """Where the work begins that the latest line belongs to."""
        return max(self._copied, self._turn) if self._forked or self._copied else 0

    @property
    def _is_turn_of_copy(self) -> bool:
        """Whether a turn that another follows is the parent's, however slowly its rows came."""
        return self._turn < self._copied or (self._first_turn_is_suspect and self._turns == 1)

    @cached_property
    def _parent_rows(self) -> Counter[Hashable]:
        return self._read_parent_rows()

    def _copied_to(self, index: int) -> None:
        self._copied, self._likely = index + 1, None

    def _is_own_turn(self, index: int, at: Millis, kind: str, payload: Payload) -> bool:
        # A turn opens with up to three such lines, and old versions repeat its context.
        opens = {
            "task_started": True,
            "user_message": not self._awaits_prompt,
            "turn_context": not self._has_prompts,
        }[kind]
        if kind != "turn_context":
            self._has_prompts, self._awaits_prompt = True, kind == "task_started"
        if opens:
            if self._likely and self._is_turn_of_copy and self._turns:
                self._copied_to(index - 1)
            self._turns += 1
            self._turn, self._asked = index, at
            self._in_parents_turn &= kind == "user_message"
        made, started = minted(payload.turn_id), payload.started_at
        # Whole seconds, which migration sets to the time of the copy. They only prove an old turn.
        older = type(started) is int and (started + 1) * SECOND <= self._born
        if (made and made < self._born) or (not made and older):
            self._in_parents_turn = True
            self._copied_to(index)
        return made >= self._born

    def _is_own_row(self, index: int, at: Millis, row: Hashable, payload: Payload) -> bool:
        if payload.thread_id == self._id and payload.usage:
            return True
        last = payload.info.last_token_usage if payload.info else None
        repeated = row == self._row or (last and last == self._recorded)
        self._row, self._recorded = row, payload.usage
        if self._in_parents_turn or (payload.usage and payload.thread_id):
            self._copied_to(index)
        elif not repeated:
            waited, self._asked = at - self._asked, at
            return self._is_own_request(index, at, row, waited)
        return False

    def _is_own_request(self, index: int, at: Millis, row: Hashable, waited: Millis) -> bool:
        """For a request that no id accounts for."""
        hasty = waited < (QUICKEST_ANSWER if self._forked else QUICKEST_UNMARKED)
        if not (hasty or self._forked or self._copied):
            return True
        if self._parent_rows:
            if self._parent_rows[row] <= 0:
                return True
            self._parent_rows[row] -= 1
            self._copied_to(index)
        elif hasty and not (self._forked or self._copied or self._likely):
            # One row alone may come from a very quick model.
            self._likely, self._first_turn_is_suspect = (0, at), True
        elif hasty or (self._has_prompts and self._turn < self._copied):
            # Own work needs a prompt of its own.
            self._copied_to(index)
        elif not self._likely:
            self._likely = self._start, at
        return False
