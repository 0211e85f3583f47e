"""Named shapes, as labelling tools store them, and the pixels that they cover."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from segtool.core.arrays import Array, Bools


@dataclass(frozen=True)
class Shape:
    """A shape in pixels.

    Attributes:
        kind: An "area" has the pixels whose centres it surrounds an odd number of times, and its
            points count from a pixel's corner. The others are drawn as labelme does, with Pillow:
            a "circle" has its centre and a point on it, and a "patch" starts at its first point.
        rings: (points, 2) x and y. Only an area has more than one, for its holes and parts.
        width: Of a line or a point.
        group: What is equal for the shapes of one object, if the file says.
        z: Its slice, in a volume.
        class_id: That of its name, if the file says.
    """

    name: str
    kind: Literal["area", "polygon", "circle", "line", "points", "patch"]
    rings: Sequence[Array]
    width: int = 1
    patch: Image.Image | None = None
    group: object = None
    z: int = 0
    class_id: int | None = None


def painted(shapes: Sequence[Shape], values: Sequence[int], size: tuple[int, ...]) -> Array:
    """Return ([Z,] H, W) with each shape's value on its pixels, and later ones on top."""
    is_narrow = max(values, default=0) < 256
    canvas = np.zeros(size, np.uint8 if is_narrow else np.int32)
    by_slice: dict[int, list[tuple[Shape, int]]] = {}
    for shape, value in zip(shapes, values, strict=True):
        by_slice.setdefault(shape.z, []).append((shape, value))
    for z, of_slice in by_slice.items():
        plane = Image.new("L" if is_narrow else "I", (size[-1], size[-2]))
        for shape, value in of_slice:
            _draw(plane, shape, value)
        canvas.reshape(-1, *size[-2:])[z] = np.asarray(plane)
    return canvas


def _draw(canvas: Image.Image, shape: Shape, value: int) -> None:
    pen = ImageDraw.Draw(canvas)
    points = [(x, y) for x, y in shape.rings[0].tolist()]
    if shape.patch is not None:
        canvas.paste(value, (int(points[0][0]), int(points[0][1])), shape.patch)
    elif shape.kind == "area":
        every = np.vstack(shape.rings)
        start = np.floor(every.min(axis=0)).clip(0, canvas.size).astype(int)
        stop = np.ceil(every.max(axis=0)).clip(0, canvas.size).astype(int)
        if (stop > start).all():
            inside = _surrounded([ring - start for ring in shape.rings], *(stop - start))
            canvas.paste(value, (int(start[0]), int(start[1])), Image.fromarray(inside))
    elif shape.kind == "polygon":
        pen.polygon(points, fill=value, outline=value)
    elif shape.kind == "circle":
        pen.circle(points[0], math.dist(points[0], points[1]), fill=value)
    elif shape.kind == "line" and len(set(points)) > 1:
        pen.line(points, fill=value, width=shape.width)
    else:
        for point in points:
            pen.circle(point, shape.width / 2, fill=value)


def _surrounded(rings: Sequence[Array], width: int, height: int) -> Bools:
    """Each edge that crosses a row of centres turns over all pixels to its right."""
    x0, y0 = (np.vstack(rings) - 0.5).T
    x1, y1 = (np.vstack([np.roll(ring, -1, axis=0) for ring in rings]) - 0.5).T
    top, bottom = np.ceil(np.sort([y0, y1], axis=0)).clip(0, height).astype(np.intp)
    counts = bottom - top
    edges = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edges)) - (np.cumsum(counts) - counts - top)[edges]
    crossings = x0[edges] + (rows - y0[edges]) * (x1 - x0)[edges] / (y1 - y0)[edges]
    turns = np.zeros((height, width + 1), bool)
    np.logical_xor.at(turns, (rows, np.ceil(crossings).clip(0, width).astype(np.intp)), True)
    return np.asarray(np.logical_xor.accumulate(turns, axis=1)[:, :width])
