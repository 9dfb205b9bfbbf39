"""The released versions of fleetglass, taken from this clone's history."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.programs import need

COMMITS = {"0.1.0": "5afd302", "0.2.0": "cfef655", "0.3.0": "2d100da", "0.4.0": "82c4256"}


def release(version, folder):
    """The variables with which `python -m fleetglass` is that version."""
    command = need("git"), "archive", COMMITS[version], "exporter"
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip("needs a clone with its history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / version, filter="data")
    return {"PYTHONPATH": str(folder / version / "exporter")}
