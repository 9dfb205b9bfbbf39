"""The one step that all text passes before it is stored or shown.

One pass finds every clue, such as `pass` or `mysql`. Each clue's rules then read the text near it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import ahocorasick

from fleetglass.core.privacy.redaction import commands, layouts, shapes, urls
from fleetglass.core.privacy.redaction.rules import MASK, Rule, Span

__all__ = ["MASK", "RULES", "redact", "redact_name", "redact_pieces", "without_controls"]

RULES = (*shapes.RULES, *urls.RULES, *layouts.RULES, *commands.RULES)

# Names become labels, and Mimir refuses a label value of more than 2,048 bytes.
MAX_NAME_CHARS = 500
# So much of a name is redacted before it is cut: enough to recognise a secret that the cut splits.
NAME_SOURCE_CHARS = 4000
# A mask can change how the text beside it reads, so passes repeat until one finds nothing. Later
# passes mask whole lines, or a crafted line could ask for one pass per word.
EXACT_PASSES = 3

# Colour codes can split a secret in two, and no backend shows other control codes usefully.
_CONTROL = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\([0-~])?"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]+"
)


def without_controls(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return _CONTROL.sub("", text.encode(errors="replace").decode())


def redact(text: str) -> str:
    """Text without secrets or control codes, valid as UTF-8, with every line end kept."""
    text, passes = without_controls(text), 0
    while spans := _secrets(text):
        passes += 1
        if passes > EXACT_PASSES:
            spans = list(_whole_lines(text, spans))
        text, before = _masked(text, spans), text
        if text == before:
            break
    return text


def redact_pieces(pieces: Iterable[str]) -> Iterator[str]:
    """The pieces of one text, each masked where it holds any part of a secret."""
    pieces = list(map(without_controls, pieces))
    spans, offset = _secrets("".join(pieces)), 0
    for piece in pieces:
        moved = ((max(start - offset, 0), min(end - offset, len(piece))) for start, end in spans)
        yield _masked(piece, [(start, end) for start, end in moved if start < end])
        offset += len(piece)


def redact_name(name: str) -> str:
    return _redacted_name(name[:NAME_SOURCE_CHARS])


@lru_cache(maxsize=8192)
def _redacted_name(name: str) -> str:
    return redact(name)[:MAX_NAME_CHARS]


@cache
def _clues() -> ahocorasick.Automaton:
    rules, automaton = defaultdict(list), ahocorasick.Automaton()
    for rule in RULES:
        for clue in rule.clues:
            rules[clue].append(rule)
    for clue, own in rules.items():
        automaton.add_word(clue, (len(clue), own))
    automaton.make_automaton()
    return automaton


def _secrets(text: str) -> list[Span]:
    """In order of their starts. They may overlap."""
    # Through ASCII, because `str.lower` makes some letters longer and so would move the clues.
    lowered = text.encode("ascii", "replace").lower()
    spans = shapes.key_lines(text, lowered)
    read_to: dict[Rule, int] = {}
    for last, (length, rules) in _clues().iter(lowered.decode()):
        clue = last + 1 - length
        for rule in rules:
            if clue >= read_to.get(rule, 0):
                for start, end in rule.find(text, clue):
                    read_to[rule] = max(end, read_to.get(rule, 0))
                    if start < end and not _is_in_mask(text, start, end):
                        spans.append((start, end))
    spans.sort()
    return spans


def _is_in_mask(text: str, start: int, end: int) -> bool:
    return text.find(MASK, max(0, end - len(MASK)), start + len(MASK)) >= 0


def _whole_lines(text: str, spans: list[Span]) -> Iterator[Span]:
    line_end = 0
    for start, end in spans:
        if end > line_end:
            line_end = found if (found := text.find("\n", end)) >= 0 else len(text)
            yield text.rfind("\n", 0, start) + 1, line_end


def _masked(text: str, spans: list[Span]) -> str:
    parts, done = list[str](), 0
    for start, end in spans:
        if start > done or not parts:
            parts += text[done:start], MASK
        if end > done:
            parts.append("\n" * text.count("\n", max(start, done), end))
            done = end
    return "".join(parts) + text[done:]
