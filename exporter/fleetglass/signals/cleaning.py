"""Records made fit to store: redacted, and without what lies above the content level."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

import msgspec

from fleetglass.records.content import Level, line_fields, text_fields
from fleetglass.records.runs import MAX_LINE_CHARS, LogLine
from fleetglass.signals.redaction import redact, redact_name, redact_pieces

LINE_CHARS = 200
# So much of a line is redacted before it is cut: enough to recognise a secret that the cut splits.
LINE_SOURCE_CHARS = 400


def clean(records: Iterable[msgspec.Struct], level: Level) -> None:
    """In place, and a field at a time, so that a text which many records share is read once."""
    by_kind = defaultdict(list)
    for record in records:
        by_kind[record.__class__].append(record)
    for kind, own in by_kind.items():
        names, _ = text_fields(kind, Level.METADATA)
        kept, withheld = text_fields(kind, level)
        for field in (*kept, *withheld):
            texts = list(filter(None, set(map(attrgetter(field), own))))
            cleaned: Iterable[str]
            if field in withheld:
                cleaned = [""] * len(texts)
            elif field in line_fields(kind):
                cleaned = map(_line, texts)
            else:
                cleaned = map(redact_name if field in names else redact, texts)
            if changed := {a: b for a, b in zip(texts, cleaned, strict=True) if a != b}:
                for record in own:
                    if (text := changed.get(getattr(record, field))) is not None:
                        setattr(record, field, text)


def redact_lines(lines: Sequence[LogLine]) -> None:
    """In place and together, which is faster and sees secrets that span several."""
    texts, first = [line.text for line in lines], 0
    for index, line in enumerate(lines):
        # Only a piece of full length can have a next one.
        if len(line.text) != MAX_LINE_CHARS or line is lines[-1]:
            if first < index:
                texts[first : index + 1] = redact_pieces(texts[first : index + 1])
            first = index + 1
    texts = redact("\n".join(texts)).split("\n") if lines else []
    for line, text in zip(lines, texts, strict=True):
        line.text = text


def _line(text: str) -> str:
    return redact(text[:LINE_SOURCE_CHARS]).replace("\n", " ")[:LINE_CHARS].strip()
