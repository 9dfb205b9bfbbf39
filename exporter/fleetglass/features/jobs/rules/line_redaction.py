"""Redacting the lines of a run's output."""

from collections.abc import Sequence

from fleetglass.core.privacy.redaction import redact, redact_pieces
from fleetglass.features.jobs.records.runs import MAX_LINE_CHARS, LogLine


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
