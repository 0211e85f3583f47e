"""Volumes: accuracy and speed beside the random walker, and time and memory at a CT's size.

python -m benchmarks.volumes DATA
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from skimage import segmentation

from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from training import volumes
from training.volumes import Stack


def random_walker(stack: Stack) -> Array:
    """scikit-image's, in 3D, with its defaults and the voxels' spacing."""
    with warnings.catch_warnings(action="ignore"):
        return segmentation.random_walker(stack.image / 255, stack.scribbles, spacing=stack.spacing)


def on_scans(data: Path) -> Iterator[list[object]]:
    """Yield a row for each group of real scans."""
    groups = {
        "Hearts, held out": volumes.hearts(data, held_out=True),
        "Hearts, fitted on": volumes.hearts(data, held_out=False),
        "Hippocampus": volumes.organs(data, "hippocampus")[::3],
        "Abdomen": volumes.organs(data, "abdomen"),
    }
    for name, stacks in groups.items():
        rows = []
        for stack in stacks:
            labels, seconds = timed(stack.segmented)
            peer_labels, peer_seconds = timed(random_walker, stack)
            rows.append([stack.iou(labels), stack.iou(peer_labels), seconds, peer_seconds])
        iou, peer_iou, seconds, peer_seconds = np.mean(rows, axis=0)
        yield [name, len(rows), iou, peer_iou, f"{seconds:.2f}", f"{peer_seconds / seconds:.1f}"]


def scan(depth: int, side: int) -> Stack:
    """Return a noisy 16-bit ellipsoid with a core, which fills much of a body, and few strokes."""
    rng = np.random.default_rng(0)
    truth = np.empty((depth, side, side), np.uint8)
    image = np.empty(truth.shape, np.int16)
    scribbles = np.zeros_like(truth)
    y, x = (np.indices(truth.shape[1:]) + 0.5) / side - 0.5
    for z in range(depth):
        reach = np.sqrt((((z + 0.5) / depth - 0.5) / 0.42) ** 2 + (y / 0.3) ** 2 + (x / 0.38) ** 2)
        truth[z] = 1 + (reach < 1) + (reach < 0.5)
        shades = np.where(np.hypot(y, x) < 0.48, np.array([0, 0, 100, 250])[truth[z]], -1000)
        image[z] = shades + rng.normal(0, 25, y.shape)
        if z in (depth // 4, depth // 2, 3 * depth // 4):
            inner = np.abs(reach[..., None] - [0.5, 1]).min(axis=2) > 0.1
            scribbles[z] = truth[z] * (inner & (np.minimum(np.abs(y), np.abs(x)) < 2 / side))
    return Stack("scan", image, scribbles, truth, (1.0, 1.0, 1.0))


def at_size(folder: Path) -> Iterator[list[object]]:
    """Yield the whole command's figures, beside a script that only reads and writes the files."""
    image, scribbles, mask = (folder / f"{name}.tif" for name in ("image", "scribbles", "mask"))
    copy = (
        "import sys, tifffile; tifffile.imread(sys.argv[1]);"
        "tifffile.imwrite(sys.argv[3], tifffile.imread(sys.argv[2]), compression='zlib')"
    )
    for depth, side in ((150, 256), (75, 512), (150, 512), (300, 512)):
        stack = scan(depth, side)
        tifffile.imwrite(image, stack.image)
        tifffile.imwrite(scribbles, stack.scribbles, compression="zlib")
        plain, _ = measured([sys.executable, "-c", copy, image, scribbles, mask])
        seconds, peak = measured([*SEGTOOL, "segment", image, scribbles, "-o", mask, "-q"])
        yield [
            f"{side} x {side} x {depth}",
            stack.iou(tifffile.imread(mask)),
            f"{seconds:.1f}",
            f"{1e6 * seconds / stack.image.size:.2f}",
            f"{seconds / plain:.0f}",
            f"{peak / 1024:.2f}",
        ]


if __name__ == "__main__":
    scan(20, 64).segmented()  # So that no import is timed.
    data = Path(sys.argv[1])
    print_table(["", "Count", "IoU", "Random walker", "Seconds", "Times as fast"], on_scans(data))
    ious = tasks.results_of(tasks.volume_after_each_click, volumes.hearts(data, held_out=True))
    harmful = f"{(np.diff(ious) < -0.03).sum()} of {np.diff(ious).size}"
    print_table(["Strokes alone", *range(1, 6), "Harmful"], [[*ious.mean(axis=0), harmful]])
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Voxels", "IoU", "Seconds", "A million voxels", "Times reading and writing", "GiB"],
            at_size(Path(scratch)),
        )
