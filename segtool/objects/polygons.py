"""Outline a shape: along its pixels' edges, or through the centres of its outermost pixels.

COCO, GeoJSON and ImageJ fill only what lies inside an outline, so theirs run along the edges.
labelme (with Pillow) and YOLO (with OpenCV) draw the outline too, so theirs run through the pixels.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage import measure

from segtool.core.arrays import Array, Bools, Ints

_SLACK = 0.015  # Of a shape's area over its perimeter, which keeps IoU above 0.99.
# In pixels: the least and the most that simplifying may move an outline, unless the user says.
_TOLERANCES = (0.01, 1)
# Contours at this level run through the centres of a shape's outermost pixels.
_CONTOUR_LEVEL = 0.99
# A ring is joined to the nearest of so many corners before it, which keeps the time linear.
_JOINT_SEARCH = 20_000
_MIN_RING_CORNERS = 4  # A triangle, closed.


def edge_rings(inside: Bools, longest_side: int | None = None) -> list[list[Ints]]:
    """Return each part's closed rings of x and y: its outline, and then its holes.

    Pixels that share only a corner are separate parts here, so that no ring touches itself.
    A `longest_side` keeps corners along straight edges, which a map's projection may bend.
    """
    return [
        [_corners_of(ring, longest_side) + start for ring in _contours(part, 0.5)]
        for part, start in _parts(inside, connectivity=1)
    ]


def polygons_of(inside: Bools, tolerance: float | None = None) -> list[Ints]:
    """Return (corners, 2) x and y through the pixels of each separate part."""
    return [polygon_of(part, tolerance) + start for part, start in _parts(inside, connectivity=2)]


def polygon_of(inside: Bools, tolerance: float | None = None) -> Ints:
    """Return one polygon through the pixels of all parts."""
    rings = _contours(inside, _CONTOUR_LEVEL)
    if tolerance is None:
        tolerance = float(np.clip(_SLACK * inside.sum() / sum(map(len, rings)), *_TOLERANCES))
    tolerance = max(tolerance, _TOLERANCES[0])  # Even exact outlines need no corners on a line.
    return joined(
        [simplified(_distinct(np.rint(ring).astype(np.intp)), tolerance) for ring in rings]
    )


def simplified(ring: Ints, tolerance: float) -> Ints:
    """Drop the corners within `tolerance` pixels of the rest's outline, unless nothing is left."""
    fewer = measure.approximate_polygon(ring, tolerance)
    if len(fewer) < _MIN_RING_CORNERS and tolerance > _TOLERANCES[0]:
        return simplified(ring, tolerance / 2)
    return np.asarray(fewer)


def joined(rings: list[Ints]) -> Ints:
    """Return one open polygon, which reaches each further ring by a line there and back."""
    corners = np.concatenate(rings)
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


def _parts(inside: Bools, connectivity: int) -> Iterator[tuple[Bools, Ints]]:
    """Yield each connected part within its box, and the x and y at which that starts."""
    parts = measure.label(inside, connectivity=connectivity)
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        yield parts[box] == number, np.array([box[1].start, box[0].start])


def _contours(inside: Bools, level: float) -> list[Array]:
    """Return closed rings of x and y, where a pixel's centre is a whole number."""
    rings = measure.find_contours(np.pad(inside, 1), level, fully_connected="high")
    return [ring[:, ::-1] - 1 for ring in rings]


def _corners_of(midpoints: Array, longest_side: int | None) -> Ints:
    """Turn a ring through the middles of pixels' edges into one through their ends."""
    # Two edges in a row meet within half a pixel of both middles, at the one corner that is there.
    corners = np.rint((midpoints[:-1] + midpoints[1:]) / 2 + 0.5).astype(np.intp)
    before = np.roll(corners, 1, axis=0)
    after = np.roll(corners, -1, axis=0)
    is_kept = (before != after).all(axis=1)
    if longest_side is not None:
        is_kept[::longest_side] = True
    corners = corners[is_kept]
    return np.vstack([corners, corners[:1]])


def _distinct(ring: Ints) -> Ints:
    return np.asarray(ring[np.append(True, np.diff(ring, axis=0).any(axis=1))])
