"""A secret's name at its place in a text, and what it can tell about a value."""

from typing import NamedTuple

from fleetglass.core.privacy.redaction.names import Kind, words_of
from fleetglass.core.privacy.redaction.rules import line_before, regex, word_set
from fleetglass.core.privacy.redaction.values import SCHEME, Value, is_placeholder, read_value

_SETTINGS = word_set("""
    basic bearer failed include inherit oauth oauth2 ok omit read required same-origin simple write
""")
_PATH = (
    r"(?:~|\.{1,2}|[A-Z]:)[/\\].*|/[A-Za-z][a-z._-]+(?:/[\w .@-]*)*|[\w/.-]+\.(?:json|pem|key|txt)"
)
# A parser's token, a measurement, a header's scheme, or the secret that Docker is to mount.
_NO_TOKEN = rf"\W*$|.$|-?\d{{1,3}}(?:\.\d+m?s?)?$|{SCHEME} |(?:id|source)="
# What a form shows beside the field.
_LABEL = r"[A-Z][a-z]+ .*(?i:password|token|secret|key).*|.*: +|.* .*:|(?i:password):"


class Named(NamedTuple):
    text: str
    start: int
    end: int
    name: str
    kind: Kind

    @property
    def before(self) -> str:
        return line_before(self.text, self.start)

    def is_after(self, pattern: str) -> bool:
        return bool(regex(f"(?:{pattern})$").search(self.before))

    def value_after(self, pattern: str) -> Value | None:
        """The value that follows the name and then the pattern, if it can be a secret."""
        match = regex(pattern).match(self.text, self.end)
        return self.value_at(match.end()) if match else None

    def value_at(self, position: int) -> Value | None:
        value = read_value(self.text, position)
        if not value or (value.quote and _is_between_strings(self.text, value)):
            return None
        return value if can_be_secret(self.name, self.kind, value) else None


def looks_random(said: str) -> bool:
    """Long, and changing between capitals, small letters and digits more often than words do."""
    if not regex(r"[\w+/=.~-]{16,}").fullmatch(said) or said.replace(".", "").isdigit():
        return False
    pieces = regex(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(said)
    return len(pieces) >= 5 and len(said) / len(pieces) < 3.6


def can_be_secret(name: str, kind: Kind, value: Value) -> bool:
    said, lowered = value.text, name.lower()
    if kind is Kind.DOUBTFUL:
        return looks_random(said)
    if is_placeholder(said, value.quote) or regex(_LABEL).fullmatch(said):
        return False
    # A count of the tests that passed.
    if lowered == "pass" and regex(r"\d{1,3}").fullmatch(said):
        return False
    # The working directory, or the file that holds a key.
    if (kind is Kind.TOKEN or lowered.endswith("pwd")) and regex(_PATH).fullmatch(said):
        return False
    if lowered.endswith("auth") and said.startswith(("http://", "https://")):
        return False
    # A constant that spells its own name: `ACCESS_TOKEN = "access_token"`.
    if regex(r"[A-Za-z_]+").fullmatch(said):
        words = words_of(said)
        if len(words) > 1 and words == words_of(name)[-len(words) :]:
            return False
    if kind is Kind.PASSWORD:
        return not regex(r"\s*|\W").fullmatch(said)
    return said.lower() not in _SETTINGS and not regex(_NO_TOKEN).match(said)


def _is_between_strings(text: str, value: Value) -> bool:
    """Whether its opening quote in fact closes a string, as in `"password=" + password + "&"`."""
    if not regex(r"[\s+,).%;\]}\"]").match(value.text):
        return False
    return line_before(text, value.start).count(value.quote) % 2 == 0
