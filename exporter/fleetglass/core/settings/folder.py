"""Keeping the state folder from other users, whoever made it."""

import os
import shlex
import stat
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from fleetglass.core.errors import Problem, printable

# These are in the state folder.
LEDGER = "ledger.db"
# What opens the sidecar.
TOKEN, SIGN_IN = "token", "sign-in"
# What opens the OTLP receiver, and nothing else.
INGEST_TOKEN = "ingest-token"

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def private_folder(path: Path) -> Path:
    """Create a folder, and any missing above it, for this user alone."""
    if not path.parent.is_dir():
        private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def keep_private(home: Path) -> None:
    """Close a state folder that is open to others, and revoke what they may have read in it.

    Only its mode changes, so it can be a link or a mount.
    """
    # One that is missing or out of reach is for whoever needs it to create or to report.
    if not os.path.isdir(home) or not (mode := home.stat().st_mode) & _OTHERS:
        return
    real = home.resolve()
    inside = f"set FLEETGLASS_HOME to a folder of your own, such as {home / 'fleetglass'}"
    if mode & stat.S_ISVTX or real == real.parent:
        # Closing a folder such as /tmp would break the machine.
        _cannot_close(home, "it is shared by all users", inside)
        return
    try:
        home.chmod(stat.S_IMODE(mode) & ~_OTHERS)
    except OSError:
        # On a file system without modes, our own folder refuses the change too.
        if home.stat().st_uid != os.geteuid():
            command = f"sudo chown {os.geteuid()} {shlex.quote(str(real))}"
            _cannot_close(home, "it is not yours", f"run `{command}`, or {inside}")
            return
    if home.stat().st_mode & _OTHERS:
        advice = "mount it for your user alone, or set FLEETGLASS_HOME to a folder on another disk"
        _warn_open(home, "its file system does not let that change", advice)
    else:
        _revoke(home)


def _cannot_close(home: Path, cause: str, advice: str) -> None:
    # A container is often given a volume that it may write to and does not own.
    if not os.path.ismount(home.resolve()):
        raise Problem(_still_open(home, cause, advice))
    _warn_open(home, cause, advice)


def _warn_open(home: Path, cause: str, advice: str) -> None:
    if _is_reachable(home):
        _say_once(_still_open(home, cause, advice))


def _still_open(home: Path, cause: str, advice: str) -> str:
    return f"The state folder {home} is open to other users, and {cause}. To mend that, {advice}."


def _revoke(home: Path) -> None:
    """A link in a log there opened a shell, and a shell could read the token."""
    import shutil

    had_token = os.path.lexists(home / TOKEN)
    for name in (TOKEN, INGEST_TOKEN):
        (home / name).unlink(missing_ok=True)
    shutil.rmtree(home / SIGN_IN, ignore_errors=True)
    notes = []
    if had_token:
        notes.append(
            "Its token and sign-ins are revoked: restart a running exporter, and sign in with"
            " `fleetglass serve --link`."
        )
    config = home / "config.yaml"
    if _is_reachable(home) and config.is_file() and config.stat().st_mode & _OTHERS:
        notes.append("Change any password in its config.yaml, which they could read.")
    if notes:
        _say_once(" ".join([f"{home} was open to other users, and is now private.", *notes]))


def _is_reachable(home: Path) -> bool:
    """False where a folder above it keeps other users out."""
    return all(above.stat().st_mode & _OTHERS for above in home.resolve().parents)


@cache
def _say_once(text: str) -> None:
    # `record` may be started without a stderr, and `print` would then use the job's stdout.
    if sys.stderr:
        with suppress(OSError):
            print(printable(f"fleetglass: {text}"), file=sys.stderr, flush=True)
