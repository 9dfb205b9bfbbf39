"""Changing some values of a JSON file, and writing the others back as they were spelled."""

import re
from typing import Any

import msgspec

from fleetglass.core.errors import Conflict
from fleetglass.core.files.fleet_files import Original
from fleetglass.core.files.foreign_json import is_denser
from fleetglass.core.files.nesting import MAX_NESTING, too_deep

# Values stay unparsed until they are asked for, so `1.10` and `1e400` survive.
Fields = dict[str, Any]

_INDENT = re.compile(r"\n([ \t]{1,16})\S")
# With more values, a line and an indent for each could make a file a thousand times larger.
MAX_INDENTED_VALUES = 100_000


def parsed(file: Original, kind: Any = dict[str, msgspec.Raw]) -> Any:
    if too_deep(file.content):
        raise Conflict(f"{file.path} is nested over {MAX_NESTING} deep. Change it by hand.")
    try:
        return msgspec.json.decode(file.text, type=kind)
    except msgspec.MsgspecError as error:
        raise Conflict(f"{file.path} cannot be read: {error}. Fix it first.") from None


def opened(raw: msgspec.Raw) -> Fields:
    """The fields of an object. Any other value has none."""
    is_object = bytes(raw).startswith(b"{")
    return msgspec.json.decode(raw, type=dict[str, msgspec.Raw]) if is_object else {}


def value(fields: Fields, key: str) -> Any:
    try:
        return msgspec.json.decode(fields.get(key, b"null"))
    except msgspec.MsgspecError:
        return None


def fresh(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def rewritten(file: Original, document: object) -> bytes:
    """With the file's own indentation and line ends."""
    before, compact = file.text, msgspec.json.encode(document)
    indent = None if is_denser(compact, MAX_INDENTED_VALUES) else _INDENT.search(before)
    text = msgspec.json.format(compact, indent=1 if indent else 0).decode()
    if indent:
        text = re.sub(r"(?m)^ +", lambda depth: indent[1] * len(depth[0]), text)
    return file.encoded(text.replace("\n", file.line_end) + before[len(before.rstrip()) :])
