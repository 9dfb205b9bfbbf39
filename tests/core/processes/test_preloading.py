"""A module that another process imports. Each script is a process with no threads."""

import subprocess
import sys

import pytest

MODULE = """
import os
def where(*arguments):
    return os.getpid(), arguments
def fail():
    raise KeyError("the real cause")
"""
START = """
import os, signal, sys
from fleetglass.core.processes.preloading import call, preloaded
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "slow.py").write_text(MODULE)
    (tmp_path / "endless.py").write_text("import time; time.sleep(600)")

    def run(script):
        command = [sys.executable, "-c", START + script]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert not done.stderr
        return done.stdout.splitlines()

    return run


def test_it_is_imported_elsewhere_and_here_only_afterwards(run):
    assert run("""
with preloaded("slow"):
    child, arguments = call("slow", "where", "a", (1, 2.5))
    print(child != os.getpid(), arguments, "slow" in sys.modules)
print(call("slow", "where")[0] == os.getpid())
try:
    os.kill(child, 0)
except ProcessLookupError:
    print("gone")
""") == ["True ('a', (1, 2.5)) False", "True", "gone"]


@pytest.mark.parametrize("on_child_exit", ["SIG_DFL", "SIG_IGN"])
def test_calls_go_on_here_if_the_other_process_is_killed(run, on_child_exit):
    assert run(f"""
signal.signal(signal.SIGCHLD, signal.{on_child_exit})
with preloaded("slow"):
    os.kill(call("slow", "where")[0], signal.SIGKILL)
    print([call("slow", "where", n) == (os.getpid(), (n,)) for n in range(2)])
""") == ["[True, True]"]


def test_an_error_is_the_real_one(run):
    assert run("""
for module, function in ("slow", "fail"), ("missing", "where"):
    with preloaded(module):
        try:
            call(module, function)
        except Exception as error:
            print(error)
""") == ["'the real cause'", "No module named 'missing'"]


def test_an_import_that_is_not_needed_is_not_waited_for(run):
    assert run('with preloaded("endless"): print("done")') == ["done"]


def test_a_hollow_package_gives_its_modules_alone(run, tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "__init__.py").write_text("raise SystemExit('It was run.')")
    (tmp_path / "package" / "slow.py").write_text(MODULE)
    assert run("""
with preloaded("package.slow", hollow=["package"]):
    print(call("package.slow", "where", 1)[1])
""") == ["(1,)"]
