"""The default name of a machine: its host name, and a hash of what tells it from its namesakes."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from fleetglass.core.settings import LEDGER

ROOT = Path("/")
# Among 200 machines with one host name, two share these once in 200,000 teams.
HASH_DIGITS = 8

_FILE = "machine"


def default(home: Path) -> str:
    """The name for a new ledger in a state folder."""
    import socket

    if kept := _text(home / _FILE) or _text(cache_folder(home) / _FILE):
        return kept
    host = socket.gethostname().split(".")[0]
    if any(home.glob(f"{LEDGER}.damaged-*")):
        # A damaged ledger with no name file is of a release that used the plain host name.
        return host
    return f"{host}-{_hash(*_owner(home), *_hardware())[:HASH_DIGITS]}"


def keep(folder: Path, name: str) -> None:
    """Note a name where it outlasts its ledger."""
    # The ledger has it too, so a full disk must not stop a command.
    with suppress(OSError):
        if _text(folder / _FILE) != name:
            draft = folder / f"{_FILE}.new"
            draft.touch(0o600)
            draft.write_bytes(os.fsencode(f"{name}\n"))
            draft.replace(folder / _FILE)


def cache_folder(home: Path) -> Path:
    """For what must outlast a state folder, and not go back in time with a backup of it."""
    import platformdirs

    return platformdirs.user_cache_path("fleetglass") / _hash(*_owner(home))[:16]


def _owner(home: Path) -> tuple[str, ...]:
    return _machine_id(), str(os.getuid()), os.path.realpath(home)


def _machine_id() -> str:
    if sys.platform == "darwin":
        import ctypes

        uuid, no_timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)()
        ctypes.CDLL(None).gethostuuid(uuid, no_timeout)
        return uuid.raw.hex()
    return _text(ROOT / "etc/machine-id") or _text(ROOT / "var/lib/dbus/machine-id")


def _hardware() -> list[str]:
    """What differs between clones of one image, which have the same machine id or none."""
    if sys.platform == "darwin":
        return []
    # A container may see its host's network cards, and WSL2's get a new address at each boot.
    contained = (ROOT / ".dockerenv").exists() or (ROOT / "run/.containerenv").exists()
    if not contained and "microsoft" not in platform.release().lower() and (cards := _cards()):
        return cards
    # The twentieth field after the name of the first process is when it started.
    started = _text(ROOT / "proc/1/stat").rpartition(")")[2].split()[19:20]
    return [_text(ROOT / "proc/sys/kernel/random/boot_id"), *started]


def _cards() -> list[str]:
    """The permanent addresses of built-in network cards. Docks and bridges come and go."""
    return sorted(
        _text(card / "address")
        for card in ROOT.glob("sys/class/net/*")
        if (card / "device").exists()
        and "/usb" not in os.path.realpath(card / "device")
        and _text(card / "addr_assign_type") == "0"
    )


def _hash(*parts: str) -> str:
    """Salted with our name, so that it matches no other program's hash of the machine id."""
    import hashlib

    return hashlib.sha256(os.fsencode("\0".join(["fleetglass", *parts]))).hexdigest()


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace").strip()
    except OSError:
        return ""
