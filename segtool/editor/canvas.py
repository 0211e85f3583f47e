"""A label image that takes strokes, and gives them back in reverse order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.ids import tally

_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Stroke:
    """A line with round ends, in the photo's pixels. The eraser draws the unmarked value."""

    value: int
    width: float
    points: tuple[tuple[float, float], ...]


def stroke_from(sent: Any, shape: tuple[int, ...]) -> Stroke:
    """Check what the page sent."""
    try:
        points = tuple((float(x), float(y)) for x, y in sent["points"])
        stroke, far = Stroke(int(sent["value"]), float(sent["width"]), points), 3 * max(shape) + 999
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError("A stroke needs a value, a width and points.") from None
    near = all(abs(place) <= far for point in points for place in point)
    if not (0 <= stroke.value <= 255 and 1 <= stroke.width <= far and near):
        raise InputError("A stroke's value, width or place is out of range.")
    if not 0 < len(points) <= _MOST_POINTS:
        raise InputError(f"A stroke needs from 1 to {_MOST_POINTS:,} points.")
    return stroke


class Canvas:
    """`ids` is replaced and never changed, so other threads may go on reading an older one."""

    def __init__(self, ids: Array) -> None:
        self.ids = ids
        self.counts = np.zeros(256, np.int64)
        for value, count in tally(ids, "The strokes").items():
            self.counts[value] = count
        self._covered: list[tuple[tuple[slice, slice], Array, Array]] = []

    def __len__(self) -> int:
        return len(self._covered)

    def rewrite(self, keep: int, strokes: Sequence[Stroke]) -> None:
        """Take back all but the first `keep` strokes, and draw these after them."""
        self.ids = self.ids.copy()
        while len(self._covered) > keep:
            self._put(*self._covered.pop())
        for stroke in strokes:
            box, inside = _footprint(stroke, self.ids.shape)
            before = self._put(box, inside, np.full(inside.sum(), stroke.value, np.uint8))
            self._covered.append((box, inside, before))

    def _put(self, box: tuple[slice, slice], inside: Array, values: Array) -> Array:
        before: Array = self.ids[box][inside]
        self.ids[box][inside] = values
        self.counts = self.counts + np.bincount(values, None, 256) - np.bincount(before, None, 256)
        return before


def _footprint(stroke: Stroke, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Array]:
    """Return a box around the stroke, and the pixels in it that the stroke covers."""
    points, radius = np.array(stroke.points), stroke.width / 2
    left, top = np.clip(np.floor(points.min(axis=0) - radius - 1), 0, shape[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(points.max(axis=0) + radius + 1), 0, shape[::-1]).astype(int)
    patch = Image.new("1", (right - left, bottom - top))
    pen = ImageDraw.Draw(patch)
    centres = [(math.floor(x) - left, math.floor(y) - top) for x, y in stroke.points]
    pen.line(centres, fill=1, width=round(stroke.width))
    pen.point(centres, fill=1)
    for centre in centres:
        pen.circle(centre, round(radius - 0.5), fill=1)
    inside = np.asarray(patch) if patch.width * patch.height else np.zeros(patch.size[::-1], bool)
    return (slice(top, bottom), slice(left, right)), inside
