"""Running independent tasks on threads or on Dask, with results in a fixed order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from whenthen.errors import WhenThenError, import_extra

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 3
WORKER_SECONDS = 30
listeners: list[Callable[[str, int, int], None]] = []
"""Each is told of progress: what is being done, how many parts are, and of how many."""
readers: list[Callable[[str], None]] = []
"""Each is told of notes that are no part of a result, such as how the data was read."""
_worker = threading.local()


def announce(label: str, done: int = 0, total: int = 0) -> None:
    """Tell the listeners of progress."""
    for listener in listeners:
        listener(label, done, total)


def tell(note: Callable[[], str]) -> None:
    """Pass a note to the readers. It is put into words only if there is one."""
    for reader in readers:
        reader(note())


def stop_if_cancelled() -> None:
    """Long tasks call this between short slices, so that Ctrl-C ends them promptly."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


@dataclass(frozen=True)
class Runner:
    """Where tasks go: to `client`'s workers if there is one, else to `workers` threads."""

    workers: int = 1
    client: Any = None

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        label: str = "",
    ) -> Generator[Result, None, None]:
        """`function(shared, task)` for each task, in order. Closing the iterator stops the rest."""
        if self.client is None and min(self.workers, len(tasks)) <= 1:
            results = (function(shared, task) for task in tasks)
        else:
            results = self._submit(function, shared, tasks)
        try:
            for done, result in enumerate(results, 1):
                if label:
                    announce(label, done, len(tasks))
                yield result
        finally:
            results.close()

    def _submit(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        # Only a few tasks run ahead of the reader, which bounds the results held.
        waiting: deque[Any] = deque()
        with self._executor(shared) as submit:
            try:
                for task in tasks:
                    waiting.append(submit(function, task))
                    if len(waiting) > 4 * self.workers:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                for future in waiting:
                    future.cancel()

    @contextmanager
    def _executor(self, shared: object) -> Iterator[Callable[[Any, Any], Any]]:
        if self.client is not None:
            # A task's result, unlike scattered data, is rebuilt if its worker dies.
            held = self.client.submit(_Parcel(shared).open, pure=False)
            yield lambda function, task: self.client.submit(function, held, task, pure=False)
            return
        cancelled = threading.Event()
        with ThreadPoolExecutor(
            self.workers, initializer=lambda: setattr(_worker, "cancelled", cancelled)
        ) as pool:
            try:
                yield lambda function, task: pool.submit(function, shared, task)
            finally:
                cancelled.set()


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from looking inside what tasks share."""

    content: object

    def open(self) -> object:
        return self.content


@contextmanager
def running(threads: int | None, scheduler: Any = None) -> Iterator[Runner]:
    """A runner on threads, on a Dask client, or on the scheduler at an address."""
    if scheduler is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        yield Runner(threads or cores or 1)
        return
    distributed = import_extra("distributed", "dask")
    client = scheduler
    try:
        try:
            if not isinstance(scheduler, distributed.Client):
                client = distributed.Client(
                    str(scheduler), timeout=CONNECT_SECONDS, set_as_default=False
                )
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError, ImportError, TimeoutError) as error:
            raise WhenThenError(
                f"Cannot use the Dask scheduler at {scheduler}: {error}. Check the address and "
                "that it has workers, or leave --scheduler out to run on this machine."
            ) from None
        yield Runner(max(1, sum(client.nthreads().values())), client)
    finally:
        if client is not scheduler:
            client.close()
