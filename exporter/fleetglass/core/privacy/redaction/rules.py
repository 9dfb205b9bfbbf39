"""What a rule is, and the bounds that keep every rule linear."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

MASK = "[redacted]"
# How far a rule looks on either side to decide. Only what it masks may be longer.
CONTEXT_CHARS = 200

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Rule:
    """`find` gets the text and where a clue starts in it, and gives the spans to mask.

    The rule is not asked about clues before the end of its last span. So one that reads far and
    finds nothing says so with an empty span.
    """

    # In lower case. They match in any case, also inside a word.
    clues: Collection[str]
    find: Callable[[str, int], Iterable[Span]]


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compiled on first use: most runs need few of the patterns, and all would slow start-up."""
    return re.compile(pattern)


def shape(clues: str, pattern: str) -> Rule:
    """A pattern that starts at the clue. Its first group is masked."""

    def find(text: str, clue: int) -> Iterator[Span]:
        if match := regex(pattern).match(text, clue):
            yield match.span(1)

    return Rule(clues.split(), find)


def line_before(text: str, position: int) -> str:
    return text[max(0, position - CONTEXT_CHARS) : position].rpartition("\n")[2]


def line_after(text: str, position: int) -> str:
    return text[position : position + CONTEXT_CHARS].partition("\n")[0]


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
