"""Volumes: accuracy and speed beside the random walker, and time and memory at a CT's size.

python -m benchmarks.volumes DATA
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage import draw, segmentation

from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from training import volumes
from training.volumes import Stack


def random_walker(stack: Stack) -> Array:
    """scikit-image's, in 3D, with its defaults and the voxels' spacing."""
    with warnings.catch_warnings(action="ignore"):
        return segmentation.random_walker(stack.image / 255, stack.scribbles, spacing=stack.spacing)


def on_hearts(data: Path) -> Iterator[list[object]]:
    """Yield a row for the patients that were held out, for the others, and for all."""
    figures = {}
    for name, held_out in (("Held out", True), ("Fitted on", False)):
        figures[name] = [
            [stack.iou(ours), stack.iou(theirs), seconds, peer]
            for stack in volumes.hearts(data, held_out)
            for (ours, seconds), (theirs, peer) in [
                (timed(stack.segmented), timed(random_walker, stack))
            ]
        ]
    figures["All"] = [row for rows in figures.values() for row in rows]
    for name, rows in figures.items():
        iou, peer_iou, seconds, peer = np.mean(rows, axis=0)
        yield [name, len(rows), iou, peer_iou, f"{seconds:.2f}", f"{peer / seconds:.1f}"]


def corrected(stack: Stack) -> list[float]:
    """Return the IoU at first, and after each of five clicks at the deepest point of any error."""
    scribbles = stack.scribbles.copy()
    ious = []
    for _ in range(6):
        labels = replace(stack, scribbles=scribbles).segmented()
        ious.append(stack.iou(labels))
        wrong = np.pad(labels != stack.truth, [(0, 0), (1, 1), (1, 1)])
        depths = np.array([ndimage.distance_transform_edt(own)[1:-1, 1:-1] for own in wrong])
        z, y, x = np.unravel_index(depths.argmax(), depths.shape)
        click = z, *draw.disk((y, x), 3, shape=depths.shape[1:])
        scribbles[click] = np.where(
            stack.truth[click] == stack.truth[z, y, x], stack.truth[click], 0
        )
    return ious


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
    print_table(
        ["Patients", "Count", "IoU", "Random walker", "Seconds", "Times as fast"],
        on_hearts(Path(sys.argv[1])),
    )
    ious = np.array([corrected(own) for own in volumes.hearts(Path(sys.argv[1]), held_out=True)])
    harmful = f"{(np.diff(ious) < -0.03).sum()} of {np.diff(ious).size}"
    print_table(["First answer", *range(1, 6), "Harmful"], [[*ious.mean(axis=0), harmful]])
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Voxels", "IoU", "Seconds", "A million voxels", "Times reading and writing", "GiB"],
            at_size(Path(scratch)),
        )
