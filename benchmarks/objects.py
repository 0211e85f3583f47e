"""Counting discs that touch, and polygons drawn again as YOLO and labelme do.

python -m benchmarks.objects DATA
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.random import Generator
from skimage import draw

from benchmarks.measuring import SEGTOOL, measured, print_table
from segtool.core.arrays import Array
from segtool.objects.finding import objects_of
from segtool.objects.polygons import polygon_of, polygons_of
from training import sets


def discs(count: int, rng: Generator) -> Array:
    """Return a mask of discs of radius 6 to 12, of which a third lie in pairs that overlap."""
    side = int((count * 5 / 6) ** 0.5) + 1
    mask = np.zeros((60 * side, 60 * side), np.uint8)
    radii = rng.uniform(6, 12, count).tolist()
    for k, cell in enumerate(np.ndindex(side, side)):
        together = [radii.pop() for _ in range(min(1 + (k % 5 == 0), len(radii)))]
        turn = rng.uniform(0, 7)
        step = sum(together) * rng.uniform(0.35, 0.5) * np.array([np.sin(turn), np.cos(turn)])
        for radius, way in zip(together, (1, -1), strict=False):
            mask[draw.disk(60 * np.array(cell) + 30 + way * step, radius)] = 255
    return mask


def redrawn(inside: Array) -> list[float]:
    """Return the IoU of a mask with its polygons, drawn by OpenCV and by Pillow."""
    yolo = np.zeros(inside.shape, np.uint8)
    labelme = PIL.Image.new("1", inside.shape[::-1])
    for _, shape, (rows, columns) in objects_of(np.uint8(inside), None, False, 0):
        start = np.array([columns.start, rows.start])
        cv2.fillPoly(yolo, [np.int32(polygon_of(shape) + start)], 1)
        for corners in polygons_of(shape):
            PIL.ImageDraw.Draw(labelme).polygon((corners + start).ravel().tolist(), 1, 1)
    return [(mask & inside).sum() / (mask | inside).sum() for mask in (yolo > 0, np.array(labelme))]


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        mask = Path(scratch, "mask.png")
        table = Path(scratch, "table.csv")
        for count in (2500, 10_000):
            PIL.Image.fromarray(discs(count, np.random.default_rng(count))).save(mask)
            seconds, _ = measured([*SEGTOOL, "measure", mask, "-o", table, "--split", "-q"])
            rows.append([count, len(table.read_text().splitlines()) - 1, f"{seconds:.1f}"])
    print_table(["Discs", "Counted", "Seconds"], rows)
    ious = np.array(
        [redrawn(case.truth == 1) for case in sets.load(Path(sys.argv[1]), "grabcut-1")]
    )
    print_table(
        ["grabcut's truth", "YOLO", "labelme"],
        [["Mean", *ious.mean(axis=0)], ["Worst", *ious.min(axis=0)]],
    )
