"""Secrets in command lines, where no name gives them away."""

from collections.abc import Iterator
from functools import partial

from fleetglass.core.privacy.redaction import programs
from fleetglass.core.privacy.redaction.rules import Rule, Span, line_before, regex
from fleetglass.core.privacy.redaction.values import (
    CLOSING_QUOTE,
    GAP,
    NO_OPTION,
    QUOTE,
    Value,
    is_placeholder,
    is_prose,
    read_value,
)

_PROGRAM = (
    rf"(?i)(?:(?<![\w-])|(?<=\\[nt]))[\w-]{{1,30}}+(?:\.exe|\.cmd)?(?:{GAP}|{CLOSING_QUOTE} )"
)
# To the end of the line, a pipe, or the next command.
_COMMAND = r"""(?x)(?:
    [^\n;|&"'\\]++
  | (?<=[\s=])(?:"(?:\\.|[^"\\]){0,2000}+"|'[^']{0,2000}+')
  # A quote that closes the string around the command ends it, unless a list goes on.
  | \\[\n"] | \\ | ["'](?!\ \w+=) | (?<![\s&])&(?![\s&])
)*+"""
_PORTS = r"[\d.]+:[\d:]+(?:/\w+)?"


def _secret_at(text: str, position: int, sign: str = "") -> Iterator[Span]:
    """The word at a position or, with a sign, what follows that sign in it."""
    if not (value := read_value(text, position)):
        return
    if sign:
        yield from _second_of_pair(text, value, sign)
    elif not is_placeholder(value.text, value.quote) and not regex(_PORTS).fullmatch(value.text):
        yield value.span(text)


def _second_of_pair(text: str, pair: Value, sign: str) -> Iterator[Span]:
    user, found, rest = pair.text.partition(sign)
    if not found:
        # "user":"secret"
        if text.startswith(pair.quote + sign, pair.end):
            yield from _secret_at(text, pair.end + len(pair.quote + sign))
        return
    start = pair.start + len(user + sign)
    # In user:"secret", the secret has quotes of its own.
    second = Value(start, rest, pair.quote) if pair.quote else read_value(text, start)
    if second and second.text:
        if not is_placeholder(second.text, second.quote):
            yield second.start, (pair if pair.quote else second).span(text)[1]
    elif sign == ":" and user != "pass" and not is_placeholder(user):
        # With no password, the user is a key.
        yield pair.start, pair.start + len(user)


def _in_command(pattern: str, sign: str, text: str, clue: int) -> Iterator[Span]:
    if not regex(_PROGRAM).match(text, clue) or not (command := regex(_COMMAND).match(text, clue)):
        return
    read_to = clue
    for match in regex(pattern).finditer(text, clue, command.end()):
        if match.end() >= read_to:
            for start, read_to in _secret_at(text, match.end(), sign):
                yield start, read_to
    yield command.end(), command.end()


def _program(names: str, pattern: str, sign: str = "") -> Rule:
    # With its ending, `net` is no clue in `netstat`.
    endings = (*" \t\"'\\", ".exe", ".cmd")
    clues = [name.replace("+", " ") + ending for name in names.split() for ending in endings]
    return Rule(clues, partial(_in_command, pattern, sign))


# Programs whose -u and -p are something else.
_NO_LOGIN = (
    r"\b(?:(?:docker|podman|nerdctl|compose)\b(?!.* login)|(?:mysql|mariadb|psql|pg_)\w*"
    r"|(?:chroot|cp|diff|git|install|journalctl|lsof|mkdir|nc|netstat|ps|rsync|scp|sort|ss|ssh|strace"
    r"|systemd-run|tmux|top|unshare)\b)"
)


def _login(text: str, clue: int) -> Iterator[Span]:
    """Any program's `-u user -p secret` or `--user user:secret`."""
    user = rf"(?<![^\s\"'])(?:(?:-u|/u|--user(?:name)?|--proxy-user)(?:{GAP}|=)|-u(?=\w+:))(?!-)"
    if not (match := regex(user).match(text, clue)):
        return
    command = regex(r"&&|[;|]").split(line_before(text, clue))[-1]
    if regex(_NO_LOGIN).search(command):
        return
    password = rf"{programs.WORD}{GAP}[-/][pP]{GAP}{NO_OPTION}(?!\d{{1,5}}(?![^\s\"',]))"
    if second := regex(password).match(text, match.end()):
        yield from _secret_at(text, second.end())
    elif regex(rf"{QUOTE}?(?!\d+:)([\w.@-]{{1,99}}):(?!\1\b|/)").match(text, match.end()):
        yield from _secret_at(text, match.end(), ":")


def _pass_source(text: str, clue: int) -> Iterator[Span]:
    """OpenSSL's `-passin pass:secret`."""
    if lead := regex(rf"-pass\w{{0,9}}[ =]{{1,9}}(?={QUOTE}?pass:)").match(text, clue):
        yield from _secret_at(text, lead.end(), ":")


_READS_A_SECRET = (
    r"(?:\bsudo(?: -\w){0,3} -\w{0,3}S\b|--pass\w{0,9}-(?:stdin|fd)|--with-(?:token|api-key)"
    r"|\b(?:ch|smb)?passwd\b|\bsecrets? (?:set|put|create|versions add)\b|\bcryptsetup\b|\bkinit\b)"
)


def _piped(text: str, clue: int) -> Iterator[Span]:
    """`echo secret | docker login --password-stdin`."""
    writer = rf"(?:echo|printf|yes)(?: -[ne]{{1,2}}| {QUOTE}?%s(?:\\n)?{QUOTE}?)? "
    lead = regex(writer).match(text, clue)
    if lead and (value := read_value(text, lead.end())):
        reader = rf"{QUOTE}? ?\|[^\n|;&]{{0,200}}?{_READS_A_SECRET}"
        if regex(reader).match(text, value.end):
            yield from _secret_at(text, lead.end())


def _here_string(text: str, clue: int) -> Iterator[Span]:
    lead = regex(r"(?<!<)<<<(?!<) ?").match(text, clue)
    if lead and regex(_READS_A_SECRET).search(line_before(text, clue)):
        yield from _secret_at(text, lead.end())


def _identified_by(text: str, clue: int) -> Iterator[Span]:
    """SQL's `IDENTIFIED BY 'secret'`. Without quotes it must be in capitals, or it is prose."""
    plugin = r"(?: with \S{1,40})?\s{1,9}(?:by|as)(?: password)?\s{1,9}"
    lead = regex(rf"(?i:identified{plugin})(?={QUOTE})|IDENTIFIED BY ").match(text, clue)
    if lead and (lead[0].isupper() or regex(r"(?i)user|@").search(line_before(text, clue))):
        value = read_value(text, lead.end())
        if value and (value.quote or not is_prose(value.text)):
            yield from _secret_at(text, lead.end())


RULES = (
    *(_program(*entry) for entry in (*programs.SECRET, *programs.SECRET_AFTER)),
    Rule(["-u", "/u ", "--user", "--proxy-user"], _login),
    Rule(["-pass"], _pass_source),
    Rule(["echo ", "printf ", "yes "], _piped),
    Rule(["<<<"], _here_string),
    Rule(["identified "], _identified_by),
)
