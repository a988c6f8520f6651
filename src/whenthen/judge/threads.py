"""Where regressions run: on this machine's threads, with one thread of BLAS each."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from whenthen.tasks import Runner

_THREADED_CELLS = 500_000  # In a smaller job, threads only queue for the GIL.
_lock, _limit, _users = threading.Lock(), ExitStack(), list[None]()


def local(runner: Runner, cells: int) -> Runner:
    """Threads for a job of that size. Its arrays are too large to be worth sending to a cluster."""
    workers = min(runner.workers, os.cpu_count() or 1) if runner.client else runner.workers
    return Runner(workers).only_if(cells >= _THREADED_CELLS)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep sums in one order, so that results do not depend on the number of threads.

    The setting is the whole process's, so the last of any concurrent calls puts it back.
    """
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
