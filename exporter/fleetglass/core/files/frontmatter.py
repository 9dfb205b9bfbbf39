"""The `key: value` lines between `---` at the top of a Markdown file.

This is not a YAML parser, because people write `description: Step 1: fetch`, which YAML refuses
and the fleet's own tools accept.
"""

import re

OPENING = re.compile(r"\s*---[ \t]*\r?\n")
CLOSING = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t].*|$))*+)", re.MULTILINE)
_BLOCK_SCALAR = re.compile(r"[>|][+\-\d]{0,2}(?: |$)")
# Only after one word or a quoted value: in prose, `#` is more likely meant as it stands.
_COMMENTED = re.compile(r"""("[^"]*"|'[^']*'|[^\s"']\S*) # """)
_PROSE = ("title", "description")


def fields(text: str) -> dict[str, str]:
    """Values by lower-case key. A value of several lines is joined with spaces."""
    try:
        return split(text)[0]
    except ValueError:
        return {}


def split(text: str) -> tuple[dict[str, str], str]:
    """The fields, and the text after them."""
    if not (opening := OPENING.match(text)):
        return {}, text
    if not (closing := CLOSING.search(text, opening.end())):
        raise ValueError("its frontmatter has no closing ---")
    found = _FIELD.finditer(text, opening.end(), closing.start())
    pairs = ((each[1].lower(), each[2]) for each in found)
    return {key: _value(key, raw) for key, raw in pairs}, text[closing.end() :]


def _value(key: str, raw: str) -> str:
    text = " ".join(raw.split())
    if indicator := _BLOCK_SCALAR.match(text):
        return text[indicator.end() :]
    if (commented := _COMMENTED.match(text)) and (key not in _PROSE or text[0] in "\"'"):
        text = commented[1]
    if len(text) > 1 and text[0] == text[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1]).strip()
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1].replace("''", "'").strip()
    return text
