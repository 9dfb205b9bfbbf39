"""The lines that usage depends on, found without decoding tool results."""

import re
from itertools import filterfalse

import msgspec

from fleetglass.core.files.json_lines import JsonLines
from fleetglass.features.coding.clients.claude_code.schema import ApiMessage, ClaudeLine

# Copies of requests, and the client's notes to itself. Their type is their first field.
_NOTES = (
    rb'"type":"(?:api-request|file-history|last-prompt|tools-used|queue-operation|atis-latch'
    rb'|permission-mode|mode")'
)
# These two are the first object within their line.
_TOOL_RESULT = rb'\{"role": ?"user", ?"content": ?\[\{(?:"tool_use_id"|"type": ?"tool_result")'
_ATTACHMENT = rb'(?<="attachment":)\{"type":"(?!model_call)'
# Prompts stay, since one with no answer tells telemetry's requests their session.
_UNMETERED = re.compile(rb"\{(?:%s|[^{]*+(?:%s|%s))" % (_NOTES, _TOOL_RESULT, _ATTACHMENT))


class _Message(ApiMessage):
    # No message has a field of this name, so its blocks are passed over.
    content: None = msgspec.field(default=None, name="no content")


class _Line(ClaudeLine):
    message: _Message | str | None = None


_LINES = JsonLines(_Line)


def responses_in(lines: list[bytes], is_opening: bool) -> list[ClaudeLine] | None:
    """Without the lines between responses that add nothing. None where usage could need those.

    The last lines stay, since an exit is dated by the line before it. So do the first if
    `is_opening`, since they say where a session began and when it was resumed.
    """
    start, stop = 0, len(lines) - 1
    while is_opening and start < stop and not _is_response(lines[start]):
        start += 1
    while start < stop and not _is_response(lines[stop]):
        stop -= 1
    earlier = _LINES.values_in([*lines[:start], *filterfalse(_UNMETERED.match, lines[start:stop])])
    last = _LINES.values_in(lines[stop:])
    return None if earlier is None or last is None else _without_repeats(earlier, last)


def _is_response(line: bytes) -> bool:
    """A copy of a request holds earlier responses too."""
    return b'"assistant"' in line and not _UNMETERED.match(line)


def _without_repeats(earlier: list[_Line], last: list[_Line]) -> list[ClaudeLine] | None:
    """A response has a line for each block, and most of them repeat its usage."""
    kept: list[ClaudeLine] = []
    response = None
    for lines in earlier, last:
        for line in lines:
            if line.type == "assistant" and isinstance(message := line.message, _Message):
                # Without a request id, it can take a tool's result to tell two responses apart.
                if not (line.request_id and line.timestamp):
                    return None
                previous, response = response, (line.request_id, message.id, message.usage)
                if response == previous and lines is earlier:
                    continue
            elif line.type == "cost-state" and lines is earlier:
                return None
            kept.append(line)
    return kept
