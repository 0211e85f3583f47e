"""Volumes: accuracy and speed beside the random walker, and time and memory at a CT's size.

python -m benchmarks.volumes DATA [--only PART]
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.random import Generator, default_rng
from skimage import segmentation

import segtool
from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from segtool.workflows.strokes import simulated_on_slices
from training import protocols, volumes
from training.parallel import parallel_map
from training.volumes import Stack


def random_walker(stack: Stack) -> Array:
    """scikit-image's, in 3D, with its defaults and the voxels' spacing."""
    with warnings.catch_warnings(action="ignore"):
        return segmentation.random_walker(stack.image / 255, stack.scribbles, spacing=stack.spacing)


def print_scans(data: Path) -> None:
    """From the sets' own strokes, beside the random walker."""
    groups = volumes.unseen(data) | {"hippocampus, all": volumes.organs(data, "hippocampus")}
    rows = []
    for name, stacks in groups.items():
        figures = []
        for stack in stacks:
            labels, seconds = timed(stack.segmented)
            peer_labels, peer_seconds = timed(random_walker, stack)
            speed = peer_seconds / seconds
            figures.append([stack.iou(labels), stack.iou(peer_labels), stack.size(labels), speed])
        ious, peer_ious, sizes, speeds = np.transpose(figures)
        medians = f"{np.median(sizes):.2f}", f"{np.median(speeds):.1f}"
        rows.append(
            [f"{name} ({len(stacks)})", ious.mean(), ious.min(), peer_ious.mean(), *medians]
        )
    print_table(["", "IoU", "The worst", "Random walker", "Size", "Times as fast"], rows)


def print_prompts(data: Path) -> None:
    """From other prompts, with all of a scan's objects as one."""
    rows = []
    for name, stacks in volumes.unseen(data).items():
        rows.append([name, *tasks.results_of(from_other_prompts, stacks).mean(axis=0)])
    prompts = ["`simulate`", "Object strokes", "One click", "A box", "Box and strokes"]
    print_table(["", *prompts, "A rough mask", "Snapped", "The truth, snapped"], rows)


def from_other_prompts(stack: Stack, rng: Generator) -> list[float]:
    """Return the IoU from each kind of prompt, and that of the rough mask itself."""
    inside = stack.truth > 1
    drawn = np.array([0, 2, *[1] * stack.truth.max()], np.uint8)[stack.scribbles]
    spacing = np.array(stack.spacing)
    box = protocols.box_around(inside)
    rough = protocols.coarsened(inside)

    def iou(**prompts: Any) -> float:
        mask = segtool.segment(stack.image, spacing=stack.spacing, **prompts).mask
        return segtool.score(mask, inside).iou

    return [
        iou(scribbles=simulated_on_slices(np.uint8(2) - inside, {1: 1, 2: 3}, spacing, rng)),
        iou(scribbles=drawn % 2),
        iou(points=[protocols.deepest_in(inside)[::-1]]),
        tasks.volume_from_box(stack, rng),
        iou(box=box, scribbles=drawn),
        segtool.score(rough, inside).iou,
        iou(rough=rough),
        iou(rough=inside),
    ]


def print_corrections(data: Path) -> None:
    """Five clicks on the deepest error, and single ones near an edge."""
    rows = []
    for name, stacks in volumes.unseen(data).items():
        ious = tasks.results_of(tasks.volume_after_each_click, stacks)
        near_edges = np.hstack(parallel_map(after_clicks_near_edges, stacks, default_rng(0)))
        changes = np.append(np.diff(ious), near_edges)
        harmful = f"{(changes < -protocols.HARM).sum()} of {changes.size}"
        rows.append([name, *ious.mean(axis=0)[[0, 1, 3, 5]], harmful])
    print_table(["", "Strokes alone", 1, 3, "5 clicks", "Harmful"], rows)


def after_clicks_near_edges(stack: Stack, rng: Generator) -> list[float]:
    """Return the change in IoU that a click near the edge of each class makes by itself."""
    before = stack.iou(stack.segmented())
    places = protocols.near_edges(stack.truth, rng, reach=tasks.VOLUME_CLICK_RADIUS)
    clicked = (protocols.with_click(stack, at, tasks.VOLUME_CLICK_RADIUS) for at in places)
    return [stack.iou(each.segmented()) - before for each in clicked]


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


def print_sizes(_: Path) -> None:
    """Made-up volumes as large as a CT."""
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Voxels", "IoU", "Seconds", "A million voxels", "Times reading and writing", "GiB"],
            at_size(Path(scratch)),
        )


if __name__ == "__main__":
    printers = print_scans, print_prompts, print_corrections, print_sizes
    parts = {printer.__name__.removeprefix("print_"): printer for printer in printers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    scan(20, 64).segmented()  # So that no import is timed.
    for name in given.only or parts:
        parts[name](given.data)
