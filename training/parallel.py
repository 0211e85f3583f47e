"""Run a function over many cases on all cores. The result does not depend on their number."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any

from numpy.random import Generator
from threadpoolctl import threadpool_limits


def parallel_map(work: Callable[..., Any], items: Sequence[Any], rng: Generator) -> list[Any]:
    """Return work(item, generator) for each item. Each item has a generator of its own."""
    with multiprocessing.Pool(initializer=_use_one_thread) as pool:
        return pool.starmap(work, zip(items, rng.spawn(len(items)), strict=True), chunksize=1)


def _use_one_thread() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
