"""What a library's function would cost where segtool has its own. Times are in milliseconds.

python -m benchmarks.libraries
"""

import subprocess
import sys
import timeit
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage.color import rgb2lab

from benchmarks.measuring import print_table
from segtool.core.resample import box_blur
from segtool.features.colour import colour_planes


def call_time(work: Callable[[], object]) -> float:
    """Return the least time of a call."""
    return 100 * min(timeit.repeat(work, number=10, repeat=7))


def import_time(module: str) -> float:
    """Return what an import adds to those of `segtool segment`."""
    script = (
        "import time, segtool.cli, segtool.workflows.single; start = time.perf_counter();"
        f"from {module} import *; print(time.perf_counter() - start)"
    )
    return 1000 * min(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)
    )


if __name__ == "__main__":
    levels = np.random.default_rng(0).integers(4096, size=(3, 180, 245)).astype(np.uint16)
    planes = colour_planes(levels)
    rivals = {
        "scipy.ndimage": (
            lambda: box_blur(planes, 3),
            lambda: ndimage.uniform_filter(planes, (1, 7, 7), mode="nearest"),
        ),
        "skimage.color": (
            lambda: colour_planes(levels),
            lambda: rgb2lab(levels / np.float32(4095), channel_axis=0),
        ),
    }
    rows = ([name, *map(call_time, pair), import_time(name)] for name, pair in rivals.items())
    print_table(["At the working size", "Ours", "Theirs", "Their import"], rows)
