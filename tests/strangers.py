"""A second, unprivileged user of the machine."""

import os
import pwd
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


def nobody():
    if os.geteuid() != 0:
        pytest.skip("needs root, to act as a second user")
    return pwd.getpwnam("nobody")


def as_stranger(*command):
    user = nobody()
    ids = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    options = {"env": {"PATH": os.defpath}, "cwd": "/", "capture_output": True, "timeout": 60}
    return subprocess.run(list(map(str, command)), text=True, errors="replace", **ids, **options)


@contextmanager
def open_folder():
    """One that anyone can enter. pytest's own are private, and would hide any fault."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        mask = os.umask(0o022)
        try:
            yield Path(name)
        finally:
            os.umask(mask)
