"""A slow module, imported on a spare core while this process is still starting."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BufferedRWPair
from typing import Any, NoReturn

# To the process that has each module.
_CHANNELS: dict[str, BufferedRWPair] = {}


@contextmanager
def preloaded(module: str) -> Iterator[None]:
    """Within it, `call` runs the module's functions in a forked process. Use it with no threads."""
    import signal
    import socket

    ours, theirs = socket.socketpair()
    with ours, theirs:
        if not (child := os.fork()):
            ours.close()
            _answer_calls(module, theirs.makefile("rwb"))
        theirs.close()
        _CHANNELS[module] = ours.makefile("rwb")
        try:
            yield
        finally:
            _CHANNELS.pop(module, None)
            # Where SIGCHLD is ignored, the system leaves nothing to wait for.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def call(module: str, function: str, *arguments: object) -> Any:
    """It runs here unless the module is preloaded. It must have no effect but its result."""
    if channel := _CHANNELS.get(module):
        import pickle

        # If the other process failed, running it here gives the result or the real error.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((function, arguments), channel)
            channel.flush()
            return pickle.load(channel)
        del _CHANNELS[module]
    return getattr(import_module(module), function)(*arguments)


def _answer_calls(module: str, channel: BufferedRWPair) -> NoReturn:
    """Until the parent has gone, however it ends."""
    try:
        import pickle

        # Whoever reads the parent's output must not wait for this process.
        os.closerange(0, 3)
        loaded = import_module(module)
        while True:
            function, arguments = pickle.load(channel)
            pickle.dump(getattr(loaded, function)(*arguments), channel)
            channel.flush()
    finally:
        os._exit(0)
