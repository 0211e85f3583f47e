"""Work in fixed blocks on several cores, with a result that does not depend on their number.

BLAS splits sums differently for each thread count, so it is held to one thread, and the blocks
run in parallel instead.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_Block = TypeVar("_Block")
_Result = TypeVar("_Result")
_MAX_THREADS = 8  # Past this, Python's own lock is the limit.

_lock = threading.Lock()
_limits = ExitStack()
_holders = 0
_is_stale: ContextVar[Callable[[], bool] | None] = ContextVar("is_stale", default=None)


class StaleError(Exception):
    """Nobody wants the result of the work any more."""


@contextmanager
def cancelled_when(is_stale: Callable[[], bool]) -> Iterator[None]:
    """Have this thread's work raise StaleError at its next block, once a test says so."""
    token = _is_stale.set(is_stale)
    try:
        yield
    finally:
        _is_stale.reset(token)


def stop_if_stale() -> None:
    """Mark a place at which work may be given up."""
    if (is_stale := _is_stale.get()) and is_stale():
        raise StaleError


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """Return the threads to use: all cores, unless OMP_NUM_THREADS asks for fewer."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(asked), cores()) if asked.isdecimal() and int(asked) else cores()


def strips(shape: tuple[int, ...], pixels: int = 1 << 20, multiple: int = 1) -> list[slice]:
    """Cut rows, or a volume's slices, into runs of about `pixels`, to keep temporaries small."""
    step = max(pixels // math.prod(shape[1:]) // multiple, 1) * multiple
    return [slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step)]


def in_parallel(work: Callable[[_Block], _Result], blocks: Sequence[_Block]) -> list[_Result]:
    """Return work(block) for each block, in order."""
    stop_if_stale()
    threads = min(thread_count(), _MAX_THREADS, len(blocks))
    if threads < 2:
        return [work(block) for block in blocks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread until the last of any concurrent callers is done."""
    global _holders
    with _lock:
        if not _holders:
            _limits.enter_context(find_blas().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


@cache
def find_blas() -> ThreadpoolController:
    """Find the loaded libraries, once. A server must call this before it starts its threads.

    Older versions of threadpoolctl deadlock if another thread imports a library meanwhile.
    """
    return ThreadpoolController()
