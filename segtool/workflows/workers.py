"""Map a function over items on local processes or a Dask cluster, outliving any one worker."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

import loky
import psutil

from segtool.core.errors import CallError, InputError, missing_extra
from segtool.core.threads import thread_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_PATIENCE = 30  # Seconds to wait for a cluster, or for a worker to join it.
_GONE = (
    "The cluster is gone or has no workers; start `dask scheduler` and `dask worker`, "
    "and run again with --resume."
)
_DIED = "Its worker process died, perhaps for lack of memory; try it alone, or fewer --jobs."


class Workers(Protocol):
    """An executor that can be asked for its size, and be replaced when it breaks."""

    def executor(self) -> Executor:
        """Return the executor to submit to."""

    def size(self) -> int:
        """Return how many items can run at once."""

    def close(self) -> None:
        """Stop all work. A local executor starts afresh when it is next asked for."""


def results_of(
    work: Callable[[_Item], _Result], items: Iterable[_Item], workers: Workers
) -> Iterator[tuple[_Item, _Result | BaseException]]:
    """Yield each item with its result or its error, as they finish.

    A dying process takes its whole pool with it, so the items that were under way run again one
    at a time. Only one that kills a worker by itself fails.
    """
    waiting = deque(items)
    suspects = deque[_Item]()
    running: dict[Future[_Result], _Item] = {}
    while waiting or suspects or running:
        alone = bool(suspects)
        queue, room = (suspects, 1) if alone else (waiting, 2 * workers.size())
        while queue and len(running) < room:
            item = queue.popleft()
            running[_submit(workers, work, item)] = item
        done = wait(running, None if alone else 1, FIRST_COMPLETED).done
        if any(future.cancelled() for future in done):
            raise InputError(_GONE)
        if any(isinstance(future.exception(), BrokenProcessPool) for future in done):
            done = wait(running).done
            workers.close()
        for future in done:
            item = running.pop(future)
            error = future.exception()
            if isinstance(error, BrokenProcessPool) and not alone:
                suspects.append(item)
            elif isinstance(error, BrokenProcessPool) or type(error).__name__ == "KilledWorker":
                yield item, InputError(_DIED)
            else:
                yield item, error or future.result()


def _submit(workers: Workers, work: Callable[[_Item], _Result], item: _Item) -> Future[_Result]:
    try:
        return workers.executor().submit(work, item)
    except BrokenProcessPool as error:  # It broke since the last result came in.
        failed = Future[_Result]()
        failed.set_exception(error)
        return failed


@contextmanager
def started(jobs: int, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield so many local processes or, given its address, a cluster."""
    workers = _Processes(jobs) if scheduler is None else _Cluster(scheduler)
    try:
        yield workers
    finally:
        workers.close()


class ThisProcess(Executor):
    """Does each item at once, in the calling thread."""

    def submit(self, work: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        """Return the finished work."""
        finished = Future[_Result]()
        try:
            finished.set_result(work(*args, **kwargs))
        except Exception as error:
            finished.set_exception(error)
        return finished

    def executor(self) -> Executor:
        """Return itself."""
        return self

    def size(self) -> int:
        """Return 1."""
        return 1

    def close(self) -> None:
        """Do nothing, since no work is ever under way."""


class _Processes:
    def __init__(self, jobs: int) -> None:
        # Windows waits on at most 63 things at once, of which the pool needs three itself.
        self._jobs = min(jobs, 60) if sys.platform == "win32" else jobs
        self._pool: Any = None
        # loky warns when it replaces a worker whose memory has grown, though no job is lost.
        warnings.filterwarnings("ignore", category=UserWarning, module="loky.process_executor")

    def executor(self) -> Executor:
        if self._pool is None:
            limits = dict.fromkeys(_THREAD_LIMITS, str(max(thread_count() // self._jobs, 1)))
            self._pool = loky.ProcessPoolExecutor(
                self._jobs, initializer=_leave_with, initargs=(os.getpid(),), env=limits
            )
        pool: Executor = self._pool
        return pool

    def size(self) -> int:
        return self._jobs

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _leave_with(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while (current := psutil.Process().parent()) and current.pid == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("--scheduler", "dask") from None
        try:
            distributed.comm.get_address_host_port(distributed.comm.normalize_address(address))
        except (ValueError, NotImplementedError):
            raise CallError(f"{address} is no scheduler's address; give tcp://HOST:PORT.") from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except OSError:
            raise InputError(
                f"No Dask scheduler answers at {address}; start one with `dask scheduler`."
            ) from None
        logging.disable(logging.ERROR)  # Dask logs tracebacks of what we say in a sentence.
        self._checked: set[str] = set()
        self._executor: Executor = self._client.get_executor(pure=False)

    def executor(self) -> Executor:
        return self._executor

    def size(self) -> int:
        with suppress(OSError, RuntimeError, CancelledError):  # The scheduler may go at any moment.
            for _ in range(_PATIENCE):
                if self._client.status != "running":
                    break
                if threads := self._client.nthreads():
                    self._check(set(threads) - self._checked)
                    return int(sum(threads.values()))
                time.sleep(1)
        raise InputError(_GONE)

    def close(self) -> None:
        self._client.close()
        logging.disable(logging.NOTSET)

    def _check(self, workers: set[str]) -> None:
        """A worker without segtool would die of its first task, as if for lack of memory."""
        for worker in workers:
            specs = self._client.run(find_spec, "segtool", workers=[worker], on_error="ignore")
            if specs.get(worker, True) is None:
                raise InputError(f"The worker at {worker} lacks segtool; install it there too.")
        self._checked |= workers
