"""Splitting and rating work by its words alone."""

import re
from collections.abc import Mapping

from fleetglass.features.tasks.database.rows import (
    BRIEF_CHARS,
    TITLE_CHARS,
    Draft,
    TaskType,
    checked,
)
from fleetglass.features.tasks.records import Criticality

# Each matches the start of a word.
_TYPES: Mapping[TaskType, str] = {
    "bugfix": r"fix|bug|crash|broken|regression|repair|leak",
    "tests": r"test|coverage|fuzz",
    "docs": r"doc(s|ument|string)|readme|changelog|guide|tutorial|typo",
    "refactor": r"refactor|rename|clean ?up|simplif|extract|restructur|tidy",
    "research": r"research|investigat|explore|evaluat|compare|find out|spike",
}
# The first that matches counts.
_STAKES: Mapping[Criticality, str] = {
    "critical": r"payment|billing|security|vulnerab|data loss|encrypt|credential|outage|refund",
    "high": r"auth(?!or\b)|login|password|migrat|database|schema|production|deploy|race\b",
    "low": r"typo|readme|doc(s|ument|string)|comment|changelog|lint|cosmetic|wording",
}
# After a comma, or in "and test it", one of these begins other work.
_VERBS = r"(?:add|fix|test|document|refactor|rename|update|write|remove|investigate)\s"
_BREAKS = re.compile(
    rf"\n|;\s|(?<=[.!?])\s+(?=[A-Z])|,?\s+(?:and\s+)?then\s+|,\s+(?:and\s+)?(?={_VERBS})"
    rf"|\s+and\s+(?={_VERBS}(?:it|them)\b)"
)
# Colours pasted from a terminal, and whatever else a title cannot hold.
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_BULLET = re.compile(r"^[^\S\n]*(?:[-*•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?", re.MULTILINE)


def rated(title: str, brief: str = "") -> Draft:
    # "Test the fix" is about tests, and "Fix the test" is a fix.
    places = {type: _where(words, title) for type, words in _TYPES.items()}
    found = (type for type in places if places[type] >= 0)
    type = min(found, key=places.__getitem__, default="feature")
    # A brief that mentions the README in passing does not make the work harmless.
    texts = dict.fromkeys(_STAKES, f"{title} {brief}") | {"low": title}
    stakes = (level for level, words in _STAKES.items() if _where(words, texts[level]) >= 0)
    return checked(Draft, title=title, brief=brief, type=type, criticality=next(stakes, "medium"))


def split(brief: str) -> list[Draft]:
    """A task for each line, bullet, sentence or clause."""
    plain = _BULLET.sub("", "\n".join(_CONTROLS.sub("", brief).splitlines()))
    # Runs of spaces are collapsed, or the search for breaks would take quadratic time.
    tight = "\n".join(" ".join(line.split()) for line in plain.split("\n") if line.strip())
    parts = (part.strip().rstrip(".") for part in _BREAKS.split(tight))
    drafts = [
        rated((part[0].upper() + part[1:])[:TITLE_CHARS], part if len(part) > TITLE_CHARS else "")
        for part in parts
        if re.search(r"\w", part) and not part.endswith(":")
    ]
    context = f"Do only this part of the following work.\n\n{plain}"[:BRIEF_CHARS]
    for draft in drafts[1:]:
        # "Test them" tells an agent nothing by itself.
        if not draft.brief and _where(r"(it|them)\b", draft.title) >= 0:
            draft.brief = context
    return drafts


def _where(words: str, text: str) -> int:
    found = re.search(rf"\b(?:{words})", text, re.IGNORECASE)
    return found.start() if found else -1
