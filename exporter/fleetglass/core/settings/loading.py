"""Settings from flags, then FLEETGLASS_* variables, then config.yaml in the state folder."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec

from fleetglass.core.errors import Problem, manual_page, printable
from fleetglass.core.privacy.content import Level
from fleetglass.core.settings.fields import Price, Settings
from fleetglass.core.settings.folder import keep_private

# Far above any real file; YAML is slow enough that a stray large one would stall every command.
MAX_CONFIG_BYTES = 1 << 20

# All of a URL after its scheme. That of a notification can have its token in any part.
_URL = re.compile(r"://\S*[^\s:'`.]")
_NOTHING = ("", "~", "null")
_SEE_MANUAL = f"See {manual_page('settings.md')}"
# Variables that other programs own, honoured below our own, and what their owners append to them.
_BORROWED = {
    "claude_config_dir": ("CLAUDE_CONFIG_DIR", ""),
    "codex_home": ("CODEX_HOME", ""),
    "gemini_dir": ("GEMINI_CLI_HOME", "/.gemini"),
}


def state_folder(environ: Mapping[str, str]) -> Path:
    if named := environ.get("FLEETGLASS_HOME"):
        return _path(named)
    import platformdirs

    return platformdirs.user_state_path("fleetglass")


def home_of(flags: Mapping[str, object], environ: Mapping[str, str] = os.environ) -> Path:
    """The state folder of a command."""
    return _path(str(flags["home"])) if flags.get("home") else state_folder(environ)


def private_home(flags: Mapping[str, object], environ: Mapping[str, str] = os.environ) -> Path:
    """The same, closed to other users."""
    keep_private(home := home_of(flags, environ))
    return home


def load(flags: Mapping[str, object] = {}, environ: Mapping[str, str] = os.environ) -> Settings:
    try:
        return _load(flags, environ)
    except Problem as problem:
        from fleetglass.core.privacy.redaction import redact

        # It quotes what was written, and ends up in a job's output or a service's log.
        raise type(problem)(redact(_URL.sub("://…", str(problem)))) from None


def _load(flags: Mapping[str, object], environ: Mapping[str, str]) -> Settings:
    home = private_home(flags, environ)
    config = home / "config.yaml"
    written = _read_config(config)
    values: dict[str, Any] = {"home": home}
    for field in msgspec.structs.fields(Settings)[1:]:
        name, variable = field.name, f"FLEETGLASS_{field.name.upper()}"
        borrowed, appended = _BORROWED.get(name, ("", ""))
        for origin, value in (
            (f"{config}: {name}", written.pop(name, None)),
            (borrowed, environ.get(borrowed) and environ[borrowed] + appended),
            (variable, environ.get(variable)),
            (f"--{name.replace('_', '-')}", flags.get(name)),
        ):
            if value not in (None, ""):
                # A path in the file is relative to the file, wherever a command is run from.
                base = home if origin.startswith(f"{config}:") else Path()
                values[name] = _convert(origin, value, field.type, base)
    if written:
        raise Problem(_unknown_key(config, next(iter(written))))
    settings = Settings(**values)
    for pattern, _ in settings.extra_hints:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise Problem(
                f"extra_hints: {pattern[:80]!r} is not a regex ({error}). Fix it."
            ) from None
    return settings


def _read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise Problem(f"{path} is larger than 1 MiB. Check that it is the right file.")
    from fleetglass.core.settings import plain_yaml

    try:
        written = plain_yaml.mapping(path.read_bytes())
    except ValueError as error:
        raise Problem(f"{path}: {error}. Fix the YAML.") from None
    return {
        key.lower().replace("-", "_"): None if value in _NOTHING else value
        for key, value in written.items()
    }


def _convert(origin: str, value: object, annotation: Any, base: Path) -> object:
    kind = get_args(annotation)[0]

    def checked(part: object) -> Any:
        found = msgspec.convert(
            part, annotation, strict=False, dec_hook=lambda _, text: _path(text, base)
        )
        # Half a character would fail only later, in every request that carries it.
        msgspec.json.encode(found, enc_hook=repr)
        return found

    where = origin
    try:
        if isinstance(value, str) and kind == tuple[Path, ...]:
            value = _folders(value, base)
        elif isinstance(value, str):
            value = _from_text(value.strip(), kind)
        if get_origin(kind) is not dict or not isinstance(value, dict):
            return checked(value)
        # One at a time, because the library does not say which entry is wrong.
        entries: dict[str, object] = {}
        for name, entry in value.items():
            where = f"{origin}: {name[:80]}"
            if kind == dict[str, Price] and isinstance(entry, dict):
                entry = {rate: _rate(said) for rate, said in entry.items()}
            entries |= checked({name: entry})
        return entries
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        advice = f"Use one of: {', '.join(Level)}." if kind is Level else _SEE_MANUAL
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else str(error)[:200]
        raise Problem(printable(f"{where}: {cause}. {advice}")) from None


def _rate(said: object) -> object:
    """As copied from a price page, or left empty."""
    if not isinstance(said, str):
        return said
    return None if said in _NOTHING else _number(said.removeprefix("$"))


def _number(text: str, whole: bool = False) -> float:
    try:
        return float(text)
    except ValueError:
        wanted = "whole number such as 1500" if whole else "number such as 1500 or 1.25"
        raise ValueError(f"{text[:40]!r} is not a {wanted}") from None


def _from_text(text: str, kind: Any) -> object:
    kind = get_origin(kind) or kind
    if kind in (int, float):
        return _number(text, whole=kind is int)
    if kind is bool:
        return {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(text.lower(), text)
    if kind is Level:
        return text.lower()
    if kind not in (tuple, dict):
        return text
    if text.startswith(("[", "{")):
        return msgspec.json.decode(text)
    if kind is tuple and "://" in text:
        # A URL can hold commas of its own.
        return re.split(r"[\s,]+(?=[\w+.-]+://)", text.strip(", "))
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if kind is tuple:
        return parts
    if not all("=" in part for part in parts):
        raise ValueError("expected name=value pairs or a JSON object")
    pairs = (part.partition("=") for part in parts)
    return {name.strip(): value.strip() for name, _, value in pairs}


def _folders(text: str, base: Path) -> list[str]:
    """Separated like PATH or by commas, unless the separator is part of a folder's name."""
    if os.path.isdir(_path(text, base)):
        return [text]
    for separator in (os.pathsep, ","):
        if separator in text:
            parts = [part.strip() for part in text.split(separator)]
            return [folder for part in parts if part for folder in _folders(part, base)]
    return [text]


def _path(text: str, base: Path = Path()) -> Path:
    if b"\0" in os.fsencode(text):
        raise ValueError("a path cannot hold a NUL")
    return Path(os.path.abspath(base / os.path.expanduser(text)))


def _unknown_key(config: Path, key: str) -> str:
    import difflib

    near = difflib.get_close_matches(key[:80], Settings.__struct_fields__[1:], n=1)
    advice = f"Did you mean {near[0]}?" if near else _SEE_MANUAL
    return f"{config}: {printable(key[:80])} is not a setting. {advice}"
