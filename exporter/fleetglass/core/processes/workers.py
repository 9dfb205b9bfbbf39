"""Tasks that are shared between this process and others, and whose results come in order.

A process takes a task by reading its number from a socket that all of them share. Unlike an
executor, this needs no thread here, which would wait for the interpreter while workers wait for it.
"""

import gc
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkProcess, SpawnProcess
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Generic, Self, TypeVar

from fleetglass.core.errors import Problem

T = TypeVar("T")

# How many results may be waiting in memory.
TASKS_AHEAD = 8
_NUMBER_BYTES = 4

# A task's number, and its result unless it failed.
_Result = tuple[int, bytes | None]


class Workers(Generic[T]):
    def __init__(self, work: Callable[[T], bytes], tasks: Sequence[T], count: int) -> None:
        """`work` and the tasks must survive pickling, and a task may be done twice."""
        self._work, self._tasks, self._count = work, tasks, min(count, len(tasks))
        self._processes: dict[Connection, BaseProcess] = {}
        self._results: dict[int, bytes | None] = {}
        self._taken = 0

    def __enter__(self) -> Self:
        self._offers, self._offered = socket.socketpair()
        try:
            for number in range(TASKS_AHEAD):
                self._offer(number)
            for _ in range(self._count):
                self._start_worker()
            # Not as arguments: spawning waits for ever if a process dies before it has read those.
            with _reporting_a_death():
                for connection in self._processes:
                    connection.send((self._work, self._tasks))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for connection, process in self._processes.items():
            process.kill()
            process.join()
            connection.close()
        self._offers.close()
        self._offered.close()

    def next_result(self) -> bytes:
        """Rather than wait for it, this process does tasks too."""
        number = self._taken
        self._receive(timeout=0)
        while number not in self._results:
            has_worked = self._do_one()
            self._receive(timeout=0 if has_worked else None)
        self._taken += 1
        self._offer(number + TASKS_AHEAD)
        result = self._results.pop(number)
        # A task that failed is done again here, which raises its error in its turn.
        return self._work(self._tasks[number]) if result is None else result

    def _start_worker(self) -> None:
        # Forking is quicker, but not safe once there are threads.
        kind = ForkProcess if threading.active_count() == 1 else SpawnProcess
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            process = kind(target=_serve, args=(self._offered, theirs), daemon=True)
            process.start()
        self._processes[ours] = process

    def _offer(self, number: int) -> None:
        if number < len(self._tasks):
            self._offers.sendall(number.to_bytes(_NUMBER_BYTES))

    def _do_one(self) -> bool:
        """False if every task on offer has been taken."""
        try:
            number = int.from_bytes(self._offered.recv(_NUMBER_BYTES, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return False
        self._results[number] = _attempt(self._work, self._tasks[number])
        return True

    def _receive(self, timeout: float | None) -> None:
        while ready := wait(list(self._processes), timeout):
            for connection in filter(ready.__contains__, self._processes):
                with _reporting_a_death():
                    number, result = connection.recv()
                self._results[number] = result
            timeout = 0


@contextmanager
def _reporting_a_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise Problem("A worker process ended early. If memory is short, free some.") from None


def _attempt(work: Callable[[T], bytes], task: T) -> bytes | None:
    try:
        return work(task)
    except Exception:
        return None


def _serve(offered: socket.socket, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work, tasks = parent.recv()
    # A result is larger than its socket holds, and the parent may be busy.
    unsent = SimpleQueue[_Result]()
    threading.Thread(target=_send, args=(unsent, parent), daemon=True).start()
    while taken := offered.recv(_NUMBER_BYTES):
        number = int.from_bytes(taken)
        unsent.put((number, _attempt(work, tasks[number])))


def _send(unsent: SimpleQueue[_Result], parent: Connection) -> None:
    try:
        while True:
            parent.send(unsent.get())
    finally:
        os._exit(1)


def _end_with_parent() -> None:
    """However that ends: a forked orphan would keep the ledger's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
