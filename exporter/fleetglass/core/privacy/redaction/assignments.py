"""`NAME=value`, `name: value`, `"name": "value"` and their like."""

from fleetglass.core.privacy.redaction.literals import is_literal
from fleetglass.core.privacy.redaction.named import Named
from fleetglass.core.privacy.redaction.names import Kind
from fleetglass.core.privacy.redaction.rules import Span, line_after, regex
from fleetglass.core.privacy.redaction.values import CLOSING_QUOTE, QUOTE, SCHEME, Value, is_prose

_TYPE = rf"(?:\??: ?[&\w.\[\]<>| ']{{1,40}}?| string|\[\d*\])(?= ?= ?{QUOTE})"
_SIGN = (
    rf"(?:{CLOSING_QUOTE}\]?|\]|{_TYPE})?"
    r"(?P<sign>%3D|[ \t]{0,40}+(?:=>|[:?]=|=(?!=|~ )|(?<=[A-Z])=(?==\w)|:(?!:))[ \t]{0,40}+)"
)
# Values that are more than one word or string: YAML's blocks, also inside JSON, and lists.
_LONG_VALUES = (
    r"[|>][-+]?\n(?P<indent> {1,40}+)(?P<body>.+(?:\n(?P=indent).+)*+)",
    r'[|>][-+]?\\n(?P<indent> {1,40}+)(?P<body>(?:[^\n\\"]|\\[^n\n]|\\n(?P=indent))++)',
    rf"""\[{QUOTE}(?P<body>(?![<{{]|\$\D)(?:[^\n"'\\]++|{QUOTE}, ?{QUOTE})++)(?={QUOTE}\])""",
)


def assigned(named: Named) -> Value | Span | None:
    text, name = named.text, named.name
    if not (match := regex(_SIGN).match(text, named.end)):
        return None
    sign, position = match["sign"], match.end()
    if text.startswith(":", named.end) and text.endswith("${", 0, named.start):
        # Only a shell variable's default is a value.
        if not text.startswith((":-", ":="), named.end):
            return None
        sign, position = ":-", named.end + len(":-")
    elif sign == "= " and name.isupper():
        # A shell's empty value.
        return None
    elif sign[0] == ":" and _is_no_setting(named, position):
        return None
    if named.kind is Kind.DOUBTFUL and sign == "=" and name.isupper() and name.endswith("_KEY"):
        named = named._replace(kind=Kind.TOKEN)
    if named.kind is not Kind.DOUBTFUL and text.startswith(("|", ">", "["), position):
        for pattern in _LONG_VALUES:
            if long := regex(pattern).match(text, position):
                return long.span("body")
    if not (value := named.value_at(position)):
        return None
    if value.quote:
        is_command = value.quote == "`" and sign == "="
        return None if is_command else value
    if not is_literal(named, sign, value):
        return None
    if named.kind is Kind.PASSWORD and sign.endswith(" "):
        return value._replace(text=value.text + _rest_of_passphrase(named, value))
    return value


def _is_no_setting(named: Named, position: int) -> bool:
    """Whether the colon after the name does something else."""
    text, lowered = named.text, named.name.lower()
    if lowered.endswith("authorization"):
        # A header's scheme is no secret. What follows it has a rule of its own.
        return bool(regex(rf"{SCHEME} |\w+ \$").match(text, position))
    if text[named.end] != ":":
        return False
    if lowered == "pass":
        # A test's verdict, or a compiler's first pass.
        is_verdict = named.name != "pass" and not named.is_after(r"(?:^|\\n) +")
        return is_verdict or named.is_after(r"\w ") or text.startswith(("test", "Test"), position)
    if lowered == "password" and position == named.end + len(":"):
        return False
    # The end of a path, or a URL's user.
    return named.is_after(r"\S[/:]")


def _rest_of_passphrase(named: Named, value: Value) -> str:
    """The other words of a value that fills a line of settings, unless they are a description."""
    more = regex(r"(?: [^\s#=:;(]+){1,9}(?= *$| +#)").match(line_after(named.text, value.end))
    if not more or named.before.strip(" \t-"):
        return ""
    return "" if any(map(is_prose, more[0].split())) else more[0]
