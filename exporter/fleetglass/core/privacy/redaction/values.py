"""Where a value ends, and whether it only stands in for one."""

import re
from typing import NamedTuple

from fleetglass.core.privacy.redaction.rules import CONTEXT_CHARS, Span, regex, word_set

# A single quote inside a shell's single quotes, as in a recorded command line.
_NESTED_QUOTE = r"""'"'"'|'\\\'\'"""
# Each time that JSON is put inside a string, its quotes gain backslashes.
CLOSING_QUOTE = rf"""(?:{_NESTED_QUOTE}|\\{{0,7}}["'])"""
QUOTE = rf"(?:{CLOSING_QUOTE}|\\?`)"
# Between the words of a command, also when they are printed as a list.
GAP = rf"(?:(?:[ \t]|\\\n){{1,99}}+|{CLOSING_QUOTE},\s{{0,40}}+(?={QUOTE}))"
# A word that starts with a dash is an option, unless it has other punctuation too.
NO_OPTION = r"""(?!-[\w-]{0,99}+(?:[\s="'\\;,)]|\.(?!\S)|$)|-\w[/.~$])"""
SCHEME = (
    r"(?i:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|oauth|ssws|aws4-[\w-]{1,20})"
)

_OPENING = rf"""(?:[bfru@]|\$(?='))?(\"\"\"|'''|{QUOTE})"""
_BARE = r"""(?x)(?:
    [^\s"'`\\;&|,<]
  | ["'`](?=\w)
  | <(?!/)
  | \\\ (?=\w)
  | \\++(?![\s"']|n|r\\)
  # A separator ends the value if another setting follows, and is otherwise a part of it.
  | (?!&&|\|\|)[;&|,](?![\s"']|\\+["'n]|$|[A-Za-z_][\w.-]{1,40}(?:\ \w{1,20})?=)
)++"""


class Value(NamedTuple):
    start: int
    # At most CONTEXT_CHARS of it, without its quotes.
    text: str
    quote: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_long(self) -> bool:
        """Whether it may go on. Reading can stop a little short of the limit, at an escape."""
        return len(self.text) > CONTEXT_CHARS - 9

    def span(self, text: str) -> Span:
        """All of it, however long."""
        if self.is_long and (whole := regex(_inside(self.quote)).match(text, self.start)):
            return self.start, max(whole.end(), self.end)
        return self.start, self.end


def read_value(text: str, start: int) -> Value | None:
    """A quoted value ends at its closing quote or, if it was cut off, at the end of the line."""
    quote = ""
    if opening := regex(_OPENING).match(text, start):
        start, quote = opening.end(), opening[1]
    if not (match := regex(_inside(quote)).match(text, start, start + CONTEXT_CHARS)):
        return None
    said = match[0]
    if not quote and said[-1] in ")]}":
        said = _without_outer_brackets(said)
    return Value(start, said, quote) if said else None


def _inside(quote: str) -> str:
    if not quote:
        return _BARE
    if len(quote) > 1:
        return rf"(?:(?!{re.escape(quote)})(?:\\++.?|.))++"
    # SQL and YAML escape a quote by doubling it.
    return rf"(?:[^\n\\{quote}]|\\.?|(?<!{quote}){quote * 2}(?=\w))++"


def _without_outer_brackets(said: str) -> str:
    while (opening := {")": "(", "]": "[", "}": "{"}.get(said[-1:])) and opening not in said:
        said = said[:-1]
    return said


_PLACEHOLDER = r"""(?x)
    # Variables of shells and templates, perhaps with a little text around them
    .{0,40}?(?: \$\{[\w{ !#]| \$\([A-Za-z_<][\w./-]*+(?:[ )]|$)
      | \{\{(?:[ .-]|.*\}\})| \#\{[\w@]| <%= ).*
  | (?:pass:)?\\?\$(?: [A-Z_][A-Z0-9_]*+| [A-Za-z_]++\d?| [A-Za-z]\w*_\w+| [\d@*]| env:\w+ )
    (?:[/:.,@&\[\\-].*| \$\w+| )
  | \$\{?| \$\(| \{\{| %\w+%| @\w+@| __\w+__
  # Format strings
  | (?:[\w ]{0,20}[ :=_-])?(?: \{[\w.\[\]()'"!:?]*+\}| %(?:\(\w+\))?[+\#]?[sdvqr] )(?:[\s:,./\\].*)?
  # Manuals, and what is already hidden
  | <[A-Za-z][\w -]*+>| <[A-Za-z][a-z-]*+
  | \[(?i:redacted|filtered|hidden|masked|secure|password|token)\]
  | [\w:-]{0,12}(?: \*{3,}| \.{3}| …| •+ )| [xX]{3,}
  | (?i:redacted| your(?:[_ -][a-z_ -]+|key|secret|token))
  # Patterns that search for one
  | \(?(?: \.[*+]| \\{1,2}[sSwd][*+]| \[\^ ).*
  # Secret stores
  | (?:op|vault|secretsmanager)://.*| arn:aws.*| (?:env|file|fd):[\w/.~$-]+
"""
_CONSTANTS = word_set("true false null none nil undefined yes no on off")
# Words that follow `password` in a sentence.
_PROSE = word_set("""
    a about absent accepted after again all already also an and any are argument as at auth
    authentication available based be because been before but by can cannot change changed check
    configured could denied did disabled do does each either empty enabled enter entered environment
    error expected expired expires failed failure field file first flag for found from given has
    hash hashed have here how if ignored in incorrect input instead into invalid is it its length
    loaded login manager may mismatch missing must needed needs new not of ok once only option
    optional options or parameter per please policy present prompt protected provided received
    refreshed rejected required reset returns revoked saved see set should so sorry specified
    strength string success such that the their then there this to too unable unknown unset until
    update updated use used using valid value via was were when whether which while will with
    without would wrong yet you your
""")


def is_placeholder(said: str, quote: str = "") -> bool:
    # Single quotes keep a shell from expanding `$ecret`.
    if quote == "'" and regex(r"\$[A-Z]*[a-z]\w*").fullmatch(said):
        return False
    return said.lower() in _CONSTANTS or bool(regex(_PLACEHOLDER).fullmatch(said))


def is_prose(word: str) -> bool:
    return word.lower().rstrip(".,:;!?") in _PROSE or not word.strip("-=:.,;/\\|<>?")
