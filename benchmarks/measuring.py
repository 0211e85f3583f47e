"""What the benchmarks share: timing, peak memory and Markdown tables."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

SEGTOOL = [sys.executable, "-m", "segtool"]
_Result = TypeVar("_Result")


def cached_run(description: str, parts: Sequence[str]) -> tuple[argparse.Namespace, Sequence[str]]:
    """Read DATA, --cache and --only. Return them, and the parts to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    return given, given.only or parts


def timed(work: Callable[..., _Result], *arguments: object) -> tuple[_Result, float]:
    """Return a call's result and its seconds."""
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def measured(call: Sequence[object], **environment: str) -> tuple[float, float]:
    """Run a command. Return its seconds, and the peak MiB of its largest process (on Linux)."""
    # A process inherits its parent's peak, so a small one stands between us and the command.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", meter, *map(str, call)]
    seconds, peak = subprocess.check_output(command, env=os.environ | environment).split()
    return float(seconds), int(peak) / 1024


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print rows as they come, with fractions to three places."""
    print("\n| " + " | ".join(map(str, header)) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
