"""Command lines without the prompts that they give to coding clients."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise

from fleetglass.core.processes.programs import program_name
from fleetglass.features.jobs.prompts import client_options as known
from fleetglass.features.jobs.prompts.shell_words import Token, tokens

HIDDEN = "…"
# Of scripts within scripts. What lies deeper is hidden.
MAX_DEPTH = 8

# Left to `re` to compile, since most recorded commands need none of them.
_OPTION = r"--[A-Za-z][\w-]*|-[A-Za-z]{1,2}|--"
_ASSIGNMENT = r"([A-Za-z_]\w*)="
_PROMPT_NAME = r"(?i)prompt|instruction|message|task|query|question"
_SCRIPT_OPTION = r"-[a-z]*c|-S|--command|--run|--split-string"
_PATH = r"(?:[.~]/|/[^\s/]+/).*"
_PRINTERS = ("echo", "printf")
_SESSION_ID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"

# Where a stretch of the text starts and ends, and what replaces it.
Edit = tuple[int, int, str]


def without_prompts(command: str, *, quoted: bool = True) -> str:
    """A shell command with `…` for each prompt. One that starts no client is left as it is.

    Where its words have lost their quotes, nothing shows where a prompt ends. So all is left out
    from the first one on.
    """
    if not any(name in command for name in known.CLIENTS):
        return command
    cleaner = _Cleaner(quoted)
    cleaned = cleaner.clean(command if quoted else re.sub(r"['\"`\\]", "_", command), depth=0)
    if not cleaner.has_client:
        return command
    if quoted:
        return cleaned
    cut = cleaned.find(HIDDEN)
    return command if cut < 0 else command[:cut] + HIDDEN


class _Cleaner:
    """Hides prompts at once, since one can precede its client, as in `echo … | claude`."""

    def __init__(self, quoted: bool) -> None:
        self._quoted = quoted
        self.has_client = False

    def clean(self, text: str, depth: int) -> str:
        if depth > MAX_DEPTH:
            self.has_client = True
            return HIDDEN
        edits: list[Edit] = []
        for is_separator, group in groupby(tokens(text), lambda token: token.kind == "separator"):
            command = list(group)
            if self.has_client and not self._quoted:
                edits.append((command[0].start, len(text), HIDDEN))
                break
            if not is_separator:
                edits += self._command(text, command, depth)
        return _edited(text, sorted(edits))

    def _command(self, text: str, command: list[Token], depth: int) -> Iterator[Edit]:
        words = []
        for before, token in zip([None, *command], command, strict=False):
            target = before.value if before and before.kind == "redirection" else ""
            if token.kind == "input" or target == "<<<" or (target and not self._quoted):
                # It may be a script for a shell.
                self.clean(token.value, depth + 1)
                yield _hide(token)
            elif token.kind == "word" and not target:
                words.append(token)
        yield from self._words(text, words, depth)

    def _words(self, text: str, words: list[Token], depth: int) -> Iterator[Edit]:
        program, before, after_script = "", "", False
        for index, word in enumerate(words):
            assigned = re.match(_ASSIGNMENT, word.value)
            # The value of an option, as in `--command=claude`, may start one too.
            name = program_name(
                word.value.rpartition("=")[2] if word.value[:1] == "-" else word.value
            )
            if not assigned and _is_client(name, program):
                self.has_client = True
                yield from _arguments(name, words[index + 1 :])
                return
            is_script = _is_script(word, before, program) and not assigned
            if is_script or word.commands:
                yield word.start, word.end, self._inner(text, word, is_script, depth)
            elif assigned:
                if _is_prose(word.value[assigned.end() :]) or re.search(_PROMPT_NAME, assigned[1]):
                    yield _hide(word, assigned[0])
            elif after_script or program in _PRINTERS or _is_prose(word.value):
                yield _hide(word)
            after_script, before = after_script or is_script, word.value
            if name in _PRINTERS or not (program or assigned):
                program = name

    def _inner(self, text: str, word: Token, is_script: bool, depth: int) -> str:
        """A word that holds commands, with those cleaned."""
        if is_script:
            script = self.clean(word.value, depth + 1)
            return text[word.start : word.end] if script == word.value else shlex.quote(script)
        inner = (f"$({self.clean(text[start:end], depth + 1)})" for start, end in word.commands)
        assigned = re.match(_ASSIGNMENT, word.value)
        return (assigned[0] if assigned else "") + HIDDEN.join(inner)


def _is_client(name: str, program: str) -> bool:
    if name in known.COMMON_WORDS:
        return not program or program in known.LAUNCHERS
    return name in known.CLIENTS and program not in known.BYSTANDERS


def _is_script(word: Token, before: str, program: str) -> bool:
    pieces = re.split(r"[\s=]+", word.value.strip())
    if len(word.value.split()) < 2 or program in known.BYSTANDERS:
        return False
    return bool(re.fullmatch(_SCRIPT_OPTION, before)) or any(
        _is_client(program_name(piece), program)
        and (program in known.LAUNCHERS or following[:1] == "-" or following in known.SUBCOMMANDS)
        for piece, following in pairwise(pieces)
    )


def _is_prose(value: str) -> bool:
    has_words = bool(re.search(r"\s", value)) or not value.isascii()
    return has_words and not re.fullmatch(_PATH, value)


def _arguments(client: str, words: list[Token]) -> Iterator[Edit]:
    harmless, option, only_prompts = known.VALUED_OPTIONS | known.CLIENTS[client], "", False
    for word in words:
        value, kept = word.value, ""
        name, equals, rest = value.partition("=")
        if not only_prompts and re.fullmatch(_OPTION, name, re.ASCII):
            option, only_prompts = name, name == "--"
            if not equals:
                continue
            value, kept = rest, f"{name}="
        if option in known.SETTING_OPTIONS.get(client, ()):
            key = re.match(r"(?:[\w.-]+=)?", value, re.ASCII)
            setting = key[0] if key else ""
            is_safe = bool(setting) and not (_is_prose(value) or re.search(_PROMPT_NAME, setting))
            kept += setting
        elif option in harmless:
            is_safe = "tool" in option.lower() or not _is_prose(value)
        else:
            is_safe = value in known.SUBCOMMANDS or bool(re.fullmatch(_SESSION_ID, value))
        if only_prompts or not is_safe:
            yield _hide(word, kept)
        option = ""


def _hide(token: Token, kept: str = "") -> Edit:
    return token.start, token.end, kept + HIDDEN


def _edited(text: str, edits: list[Edit]) -> str:
    pieces, at = [""], 0
    for start, end, replacement in edits:
        between = text[at:start]
        # The number of a prompt's words is not told either.
        if not (replacement == HIDDEN == pieces[-1] and not between.strip(" ")):
            pieces += [between, replacement]
        at = end
    return "".join(pieces) + text[at:]
