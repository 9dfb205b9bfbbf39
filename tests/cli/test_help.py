import subprocess
import sys

import pytest

from fleetglass.cli import main


def imported_by(*words):
    command = [sys.executable, "-X", "importtime", "-m", "fleetglass", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize(
    ("words", "slow"),
    [
        ("--help", {"msgspec"}),
        ("up --help", {"msgspec"}),
        ("completion bash", {"fastapi", "httpx", "grafana_foundation_sdk"}),
        ("record job --lock -- true", {"fleetglass.core.records.base", "sqlite3", "psutil"}),
        ("record job -- true", {"fleetglass.features.tasks"}),
    ],
)
def test_what_people_wait_for_loads_nothing_slow(words, slow):
    modules = imported_by(*words.split())
    assert "argparse" in modules
    assert modules & slow == set()


def test_an_unknown_flag_points_to_its_own_commands_help(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["task", "list", "--colour"])
    assert "--colour. See `fleetglass task list --help`" in capsys.readouterr().err
