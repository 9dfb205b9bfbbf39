"""A slow module, imported on a spare core while this process is still starting."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from io import BufferedRWPair
from typing import Any, NoReturn

# To the process that has each module.
_CHANNELS: dict[str, BufferedRWPair] = {}


@contextmanager
def preloaded(module: str, hollow: Sequence[str] = ()) -> Iterator[None]:
    """Within it, `call` runs the module's functions in a forked process. Use it with no threads.

    There, the `hollow` packages give their modules without running their own `__init__`.
    """
    import signal
    import socket

    ours, theirs = socket.socketpair()
    with ours, theirs:
        if not (child := os.fork()):
            ours.close()
            _answer_calls(module, hollow, theirs.makefile("rwb"))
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


def _answer_calls(module: str, hollow: Sequence[str], channel: BufferedRWPair) -> NoReturn:
    """Until the parent has gone, however it ends."""
    try:
        import pickle

        # Whoever reads the parent's output must not wait for this process.
        os.closerange(0, 3)
        for spec in filter(None, map(find_spec, hollow)):
            sys.modules[spec.name] = module_from_spec(spec)
        loaded = import_module(module)
        while True:
            function, arguments = pickle.load(channel)
            pickle.dump(getattr(loaded, function)(*arguments), channel)
            channel.flush()
    finally:
        os._exit(0)
