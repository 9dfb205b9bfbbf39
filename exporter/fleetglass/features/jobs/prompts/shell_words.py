"""A shell command's words and where they stand. `shlex` knows no places, `$(…)` or `<<`."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_OPERATOR = re.compile(r"(<<<|<<-?|\d*[<>][>&|]?|&>>?)|[;&|()\n]")
_DELIMITERS = frozenset(" \t\n;&|()<>")
# What has no meaning to a shell, outside quotes and within them.
_PLAIN = (re.compile(r"[\w./=-]+"), re.compile(r"[^'\"`$()\\]+"))
_CLOSING = {"'": "'", "$'": "'", '"': '"', "`": "`", "$(": ")", "(": ")"}
# What opens a further level, at the start of a word and within each of the above.
_OPENING = {
    "": ("'", "$'", '"', "`", "$("),
    '"': ("`", "$("),
    "$(": ("'", "$'", '"', "`", "$(", "("),
    "(": ("'", "$'", '"', "`", "$(", "("),
}


class Token(NamedTuple):
    # "input" is the text of a here-document.
    kind: Literal["word", "separator", "redirection", "input"]
    start: int
    end: int
    # Without its quotes.
    value: str
    # Where the commands that are substituted into it start and end.
    commands: tuple[tuple[int, int], ...] = ()


def tokens(text: str) -> Iterator[Token]:
    """A quote that is never closed runs to the end."""
    at, before = 0, ""
    delimiters: list[str] = []
    while at < len(text):
        if text[at] in " \t" or text.startswith("\\\n", at):
            at += 1 + (text[at] == "\\")
            continue
        if operator := _OPERATOR.match(text, at):
            token = Token(
                "redirection" if operator[1] else "separator", at, operator.end(), operator[0]
            )
        else:
            token = _word(text, at)
            if before in ("<<", "<<-"):
                delimiters.append(token.value)
        yield token
        at, before = token.end, text[token.start : token.end]
        while before == "\n" and delimiters:
            last = re.compile(rf"\n\t*{re.escape(delimiters.pop(0))}$", re.MULTILINE)
            found = last.search(text, at - 1)
            end = max(found.start(), at) if found else len(text)
            yield Token("input", at, end, text[at:end])
            at = found.end() if found else end


def _word(text: str, start: int) -> Token:
    at, value, commands = start, [], []
    # The quotes and substitutions that are open, and where the outermost substitution began.
    levels: list[str] = []
    depth = command_start = 0
    while at < len(text) and (levels or text[at] not in _DELIMITERS):
        level, step, is_quote = levels[-1] if levels else "", 1, False
        if plain := _PLAIN[bool(level)].match(text, at):
            step = plain.end() - at
        elif text[at] == "\\" and level != "'":
            if not depth and (level != '"' or text[at + 1 : at + 2] in '"\\$`'):
                at += 1
            else:
                step = 2
        elif level and text[at] == _CLOSING[level]:
            levels.pop()
            is_quote = not depth
            if level in ("`", "$(") and not (depth := depth - 1):
                commands.append((command_start, at))
        elif opened := next((o for o in _OPENING.get(level, ()) if text.startswith(o, at)), ""):
            levels.append(opened)
            step = len(opened)
            if opened in ("`", "$(") and (depth := depth + 1) == 1:
                command_start = at + step
            is_quote = not depth
        if not is_quote:
            value.append(text[at : at + step])
        at += step
    end = min(at, len(text))
    unclosed = [(command_start, end)] if depth else []
    return Token("word", start, end, "".join(value), (*commands, *unclosed))
