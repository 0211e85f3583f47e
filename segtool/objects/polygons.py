"""Outline a shape for the formats that know no holes.

Corners lie on the edge's own pixels, because labelme (with Pillow) and YOLO (with OpenCV) draw the
outline as well as the inside.
"""

import itertools
from collections import defaultdict

import numpy as np
from scipy import ndimage
from skimage import measure

from segtool.core.arrays import Bools, Ints

_SLACK = 0.015  # Of a shape's area over its perimeter, which keeps IoU above 0.99.
# In pixels: the least and the most that simplifying may move an outline.
_TOLERANCES = (0.01, 1)
# Contours at this level run through the centres of a shape's outermost pixels.
_CONTOUR_LEVEL = 0.99
# A ring is joined to the nearest of so many corners before it, which keeps the time linear.
_JOINT_SEARCH = 20_000


def polygons_of(inside: Bools) -> list[Ints]:
    """Return (corners, 2) x and y for each separate part."""
    parts = measure.label(inside, connectivity=2)
    boxes = enumerate(ndimage.find_objects(parts), 1)
    return [
        polygon_of(parts[box] == k) + np.array([box[1].start, box[0].start]) for k, box in boxes
    ]


def polygon_of(inside: Bools) -> Ints:
    """Return one polygon, which reaches each hole and part by a line there and back."""
    rings = measure.find_contours(np.pad(inside, 1), _CONTOUR_LEVEL, fully_connected="high")
    tolerance = float(np.clip(_SLACK * inside.sum() / sum(map(len, rings)), *_TOLERANCES))
    rings = [measure.approximate_polygon(_distinct(np.rint(ring)), tolerance) for ring in rings]
    corners = np.concatenate(rings).astype(np.intp)[:, ::-1] - 1
    ends = np.cumsum([len(ring) for ring in rings])
    branches = defaultdict[int, list[range]](list)
    for start, stop in itertools.pairwise(ends):  # In reading order, outermost first.
        earlier = np.arange(max(start - _JOINT_SEARCH, 0), start)
        joint = earlier[((corners[earlier] - corners[start]) ** 2).sum(axis=1).argmin()]
        branches[joint].append(range(start, stop))
    path = []
    waiting = [iter(range(ends[0]))]
    while waiting:
        if (at := next(waiting[-1], None)) is None:
            waiting.pop()
            continue
        path.append(at)
        waiting += [iter([*ring, at]) for ring in branches.pop(at, ())]
    path = path[:-1] or path
    return corners[path + path[-1:] * (3 - len(path))]


def _distinct(ring: Ints) -> Ints:
    return np.asarray(ring[np.append(True, np.diff(ring, axis=0).any(axis=1))])
