"""Work for `Workers`, in a module that a spawned process can import."""

import os
import signal

from tests.programs import eventually


def repeated(task):
    number, times = task
    return bytes([number]) * times


def note(path):
    path.touch()
    return b""


def meet(folder):
    """It ends only once two processes have begun it."""
    note(folder / str(os.getpid()))
    eventually(lambda: len(list(folder.iterdir())) == 2)
    return str(os.getpid()).encode()


def die_elsewhere(task):
    path, parent = task
    assert os.getpid() != parent
    note(path)
    os.kill(os.getpid(), signal.SIGKILL)
