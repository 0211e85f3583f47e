"""Run a function over many cases on all cores. The result does not depend on their number."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any

from numpy.random import Generator
from threadpoolctl import threadpool_limits

# In a worker: the function and its items. They arrive by forking, since copying would take longer.
_job: list[Any] = []


def parallel_map(work: Callable[..., Any], items: Sequence[Any], rng: Generator) -> list[Any]:
    """Return work(item, generator) for each item. Each item has a generator of its own."""
    context = multiprocessing.get_context("fork")
    with context.Pool(initializer=_start_worker, initargs=(work, items)) as pool:
        return pool.starmap(_run, enumerate(rng.spawn(len(items))), chunksize=1)


def _start_worker(work: Callable[..., Any], items: Sequence[Any]) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    _job[:] = work, items


def _run(index: int, rng: Generator) -> Any:
    work, items = _job
    return work(items[index], rng)
