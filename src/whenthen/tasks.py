"""Running independent tasks on threads or on Dask, with results in a fixed order."""

import os
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from whenthen.errors import WhenThenError, import_extra

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 3
WORKER_SECONDS = 30
INLINE_BYTES = 2**18
listeners: list[Callable[[str, int, int], None]] = []
"""Each is told of progress: what is being done, how many parts are, and of how many."""
readers: list[Callable[[str], None]] = []
"""Each is told of notes that are no part of a result, such as how the data was read."""
_worker = threading.local()


def announce(label: str, done: int = 0, total: int = 0) -> None:
    """Tell the listeners of progress."""
    if total and getattr(_worker, "quiet", False):
        return
    for listener in listeners:
        listener(label, done, total)


def tell(note: Callable[[], str]) -> None:
    """Pass a note to the readers. It is put into words only if there is one."""
    if not getattr(_worker, "quiet", False):
        for reader in readers:
            reader(note())


@contextmanager
def quietly() -> Iterator[None]:
    """Keep this thread's notes and counts of progress back, while it does one part of many."""
    before, _worker.quiet = getattr(_worker, "quiet", False), True
    try:
        yield
    finally:
        _worker.quiet = before


def stop_if_cancelled() -> None:
    """Long tasks call this between short slices, so that Ctrl-C ends them promptly."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


@dataclass(frozen=True)
class Runner:
    """Where tasks go: to `client`'s workers if there is one, else to `workers` threads."""

    workers: int = 1
    client: Any = None

    def only_if(self, large: bool) -> "Runner":
        """This runner for a large job. In a small one, threads only queue for the GIL."""
        return self if large or self.client else Runner()

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        label: str = "",
    ) -> Generator[Result, None, None]:
        """`function(shared, task)` for each task, in order. Closing the iterator stops the rest."""
        if self.client is None and min(self.workers, len(tasks)) <= 1:
            results = _in_turn(function, shared, tasks)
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
        backend = _threads(self.workers) if self.client is None else _cluster(self.client)
        with backend as (share, submit, result):
            held = share(shared)
            try:
                for task in tasks:
                    waiting.append(submit(function, held, task))
                    if len(waiting) > 4 * self.workers:
                        yield result(waiting.popleft())
                while waiting:
                    yield result(waiting.popleft())
            finally:
                for future in waiting:
                    future.cancel()


class _Backend(NamedTuple):
    """How to hand over what tasks share, to start a task, and to wait for its result."""

    share: Callable[[Any], Any]
    submit: Callable[[Any, Any, Any], Any]
    result: Callable[[Any], Any]


def _in_turn(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
) -> Generator[Result, None, None]:
    for task in tasks:
        stop_if_cancelled()
        yield function(shared, task)


@contextmanager
def _threads(workers: int) -> Iterator[_Backend]:
    cancelled = threading.Event()
    with ThreadPoolExecutor(
        workers, initializer=lambda: setattr(_worker, "cancelled", cancelled)
    ) as pool:
        try:
            yield _Backend(lambda shared: shared, pool.submit, lambda future: future.result())
        finally:
            cancelled.set()


@contextmanager
def _cluster(client: Any) -> Iterator[_Backend]:
    distributed = import_extra("distributed", "dask")
    dumps = import_extra("cloudpickle", "dask").dumps  # It can pack a notebook's own classes.

    def start(*call: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*call, pure=False)

    def share(shared: object) -> Any:
        parcel = dumps(shared)
        if len(parcel) < INLINE_BYTES:
            return parcel  # With nothing to fetch, a task is as welcome on any worker.
        # A task's result, unlike scattered data, is rebuilt if its worker dies.
        return start(bytes, parcel)

    def result(future: Any) -> Any:
        while not future.done():
            try:
                return future.result(timeout=CONNECT_SECONDS)
            except TimeoutError:
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
        return future.result()

    try:
        yield _Backend(
            share, lambda call, held, task: start(_run, held, dumps((call, task))), result
        )
    except distributed.KilledWorker:
        raise WhenThenError(
            "One task ended every Dask worker that tried it, most likely for lack of memory. "
            "Raise the workers' --memory-limit, or give each fewer threads."
        ) from None
    except ModuleNotFoundError:
        _require_package(client)  # A worker may have joined since.
        raise
    except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
        why = f" ({str(error).strip().rstrip('.')})" if isinstance(error, OSError) else ""
        raise WhenThenError(
            f"The Dask cluster stopped answering{why}. Check that its scheduler and workers are "
            "running, and try again."
        ) from None


def _run(shared: bytes, work: bytes) -> Any:
    """A task on a Dask worker. It travels as bytes, so that Dask does not look inside it."""
    function, task = pickle.loads(work)
    return function(pickle.loads(shared), task)


@contextmanager
def running(threads: int | None, scheduler: Any = None) -> Iterator[Runner]:
    """A runner on threads, on a Dask client, or on the scheduler at an address."""
    if scheduler is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        yield Runner(threads or cores or 1)
        return
    if not str(scheduler).strip():
        raise WhenThenError("--scheduler is empty. Give an address such as tcp://10.0.0.5:8786.")
    distributed = import_extra("distributed", "dask")
    client, address = scheduler, getattr(scheduler, "scheduler_address", scheduler)
    try:
        try:
            if not isinstance(scheduler, distributed.Client):
                # A client that fails on a malformed address hangs when it is collected.
                distributed.comm.get_address_host(str(address))
                client = distributed.Client(
                    str(address), timeout=CONNECT_SECONDS, set_as_default=False
                )
            if client.status != "running":
                raise OSError("the client is closed")
            if not client.nthreads():
                announce("Waiting for a Dask worker")
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            raise WhenThenError(
                f"Cannot use the Dask scheduler at {address}: {str(error).rstrip('.')}. Check the "
                "address and that it has workers, or leave --scheduler out to run on this machine."
            ) from None
        _require_package(client)
        yield Runner(max(1, sum(client.nthreads().values())), client)
    finally:
        if client is not scheduler:
            client.close()


def _require_package(client: Any) -> None:
    """Refuse a cluster whose scheduler or workers lack this version, and could not run a task."""

    def version() -> str | None:  # A local function travels whole, and needs no whenthen there.
        import importlib

        try:
            return getattr(importlib.import_module("whenthen"), "__version__", None)
        except ImportError:
            return None

    found = {f"worker at {at}": v for at, v in client.run(version, on_error="ignore").items()}
    found = {f"scheduler at {client.scheduler.address}": client.run_on_scheduler(version), **found}
    for place, theirs in found.items():
        if theirs is None or theirs != version():
            has = f"has whenthen {theirs}" if theirs else "does not have whenthen"
            raise WhenThenError(
                f"The Dask {place} {has}. Install whenthen {version()} for the scheduler and every "
                "worker, and start them again."
            )
