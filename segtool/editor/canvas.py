"""A label image that takes strokes, and can take back any of the recent ones."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools
from segtool.core.errors import InputError
from segtool.core.ids import recode, run_starts, tally

Patch: TypeAlias = tuple[int | slice, ...]  # Rows and columns, after a volume's slice.
_MAX_POINTS = 20_000
# Of the history, which is stored with the pixels.
_MAX_STEPS = 500
_MAX_NUMBERS = 40_000
# The eraser takes slivers within this many times its width, and so many pixels more.
_SLIVER_REACH = 1.75
_SLIVER_PIXELS = 4


@dataclass(frozen=True)
class Stroke:
    """A line with round ends, through pixels of the image. The eraser has no value.

    One that removes an object also fills `rows`, each as its y, first x and the x past its end.
    """

    value: int | None
    width: int
    points: tuple[tuple[int, int], ...]
    slice: int | None = None
    rows: tuple[tuple[int, int, int], ...] = ()


@dataclass(frozen=True)
class Step:
    """A stroke, or None once it is undone, and what it covered as runs of (value, length).

    Or else a new `box`, which is empty if the step takes the box away.
    """

    id: str
    stroke: Stroke | None
    covered: Sequence[Sequence[int]] = ()
    box: Sequence[int] | None = None


def stroke_from(sent: Any, shape: tuple[int, ...]) -> Stroke:
    """Check what the page sent, or a file holds."""
    try:
        points = tuple((math.floor(x), math.floor(y)) for x, y in sent["points"])
        value = None if sent["value"] is None else int(sent["value"])
        z = None if sent.get("slice") is None else int(sent["slice"])
        rows = tuple((int(y), int(start), int(stop)) for y, start, stop in sent.get("rows", ()))
        stroke = Stroke(value, round(sent["width"]), points, z, rows)
        far = 3 * max(shape) + 999
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError("A stroke needs a value, a width and points.") from None
    near = all(abs(place) <= far for point in points for place in point)
    near &= all(0 <= y < shape[-2] and 0 <= start < stop <= shape[-1] for y, start, stop in rows)
    near &= z in (range(shape[0]) if shape[2:] else [None])
    if not (0 <= (value or 0) <= 255 and 1 <= stroke.width <= far and near):
        raise InputError("A stroke's value, width or place is out of range.")
    if not 0 < len(points) <= _MAX_POINTS:
        raise InputError(f"A stroke needs from 1 to {_MAX_POINTS:,} points.")
    return stroke


class Canvas:
    """Other threads may be reading one, so edit a copy."""

    def __init__(
        self, ids: Array, unmarked: int, history: Sequence[Step] = (), first_box: Sequence[int] = ()
    ) -> None:
        self.ids = ids
        self.unmarked = unmarked
        self.history = list(history)
        self.first_box = first_box  # From before the history.
        counts = tally(ids, "The strokes")
        self._counts = np.array([counts.get(value, 0) for value in range(256)])

    def copy(self) -> "Canvas":
        """Return a canvas of its own."""
        other = copy.copy(self)
        other.ids = self.ids.copy()
        other.history = self.history.copy()
        return other

    def drawn(self) -> list[int]:
        """Return the ids that have scribbles."""
        return [value for value in np.flatnonzero(self._counts).tolist() if value != self.unmarked]

    def box(self, steps: int | None = None) -> Sequence[int]:
        """Return the box after the history's first steps, or after all. It may be empty."""
        boxes = [step.box for step in self.history[:steps] if step.box is not None]
        return boxes[-1] if boxes else self.first_box

    def renumbered(self, table: Mapping[int, int], unmarked: int) -> "Canvas":
        """Return the same scribbles and history, under the ids that a table gives them all."""
        table = {**table, self.unmarked: unmarked}
        history = [
            Step(
                step.id,
                step.stroke
                and replace(
                    step.stroke,
                    value=None if step.stroke.value is None else table[step.stroke.value],
                ),
                [(table[value], length) for value, length in step.covered],
                step.box,
            )
            for step in self.history
        ]
        return Canvas(recode(self.ids, dict(table)), unmarked, history, self.first_box)

    def has(self, step_id: str) -> bool:
        """Tell whether an edit has been applied before."""
        return any(step.id == step_id for step in self.history)

    def draw(self, step_id: str, stroke: Stroke | None, box: Sequence[int] | None = None) -> None:
        """Draw a stroke or a box, unless it has been drawn before."""
        if self.has(step_id):
            return
        self.history.append(self._drawn(Step(step_id, stroke, box=box)))
        sizes = [
            len(step.covered)
            + (len(step.stroke.points) + len(step.stroke.rows) if step.stroke else 0)
            for step in self.history
        ]
        fitting = int(np.searchsorted(np.cumsum(sizes[::-1]), _MAX_NUMBERS))
        forgotten = len(self.history) - min(max(fitting, 1), _MAX_STEPS)
        self.first_box = self.box(forgotten)
        self.history = self.history[forgotten:]

    def undo(self, step_id: str) -> None:
        """Make the pixels what they would be without one stroke. Later ones stay."""
        ids = [step.id for step in self.history]
        if step_id not in ids:
            raise InputError("That stroke is too old to undo, or its file was replaced; erase it.")
        place = ids.index(step_id)
        for step in reversed(self.history[place:]):
            if step.stroke is not None:
                box, reached = _reach(step.stroke, self.ids.shape)
                values, lengths = np.array(step.covered, np.intp).reshape(-1, 2).T
                self._put(box, reached, np.repeat(values, lengths))
        self.history[place:] = [Step(step_id, None), *map(self._drawn, self.history[place + 1 :])]

    def _drawn(self, step: Step) -> Step:
        if step.stroke is None:
            return step
        box, reached = _reach(step.stroke, self.ids.shape)
        if step.stroke.value is not None:
            values = np.full(reached.sum(), step.stroke.value)
        else:
            wiped = _footprint(step.stroke, box)
            wiped |= _slivers(self.ids[box] != self.unmarked, wiped, reached)
            values = np.where(wiped, self.unmarked, self.ids[box])[reached]
        before = self._put(box, reached, values)
        starts = run_starts(before)[: len(before)]
        runs = np.column_stack([before[starts], np.diff(starts, append=len(before))])
        return replace(step, covered=runs.tolist())

    def _put(self, box: Patch, inside: Bools, values: Array) -> Array:
        before: Array = self.ids[box][inside]
        self.ids[box][inside] = values
        self._counts = (
            self._counts + np.bincount(values, None, 256) - np.bincount(before, None, 256)
        )
        return before


def _slivers(scribbled: Bools, wiped: Bools, reached: Bools) -> Bools:
    """Find what is left of erased strokes just beside the eraser. No hand retraces exactly."""
    pieces = ndimage.label(scribbled & ~wiped, EIGHT_NEIGHBOURS)[0]
    cut = pieces[ndimage.binary_dilation(wiped, EIGHT_NEIGHBOURS)]
    return np.isin(pieces, np.setdiff1d(cut, np.append(pieces[~reached], 0)))


def _reach(stroke: Stroke, shape: tuple[int, ...]) -> tuple[Patch, Bools]:
    """Return a box around the stroke, and the pixels in it that the stroke may change."""
    if stroke.value is None:
        stroke = replace(stroke, width=int(stroke.width * _SLIVER_REACH) + _SLIVER_PIXELS)
    row_ends = [(x, y) for y, start, stop in stroke.rows for x in (start, stop)]
    points = np.array([*stroke.points, *row_ends])
    margin = stroke.width // 2 + 3
    left, top = np.clip(points.min(axis=0) - margin, 0, shape[:-3:-1])
    right, bottom = np.clip(points.max(axis=0) + margin, 0, shape[:-3:-1])
    plane = () if stroke.slice is None else (stroke.slice,)
    box = *plane, slice(top, bottom), slice(left, right)
    return box, _footprint(stroke, box)


def _footprint(stroke: Stroke, box: Patch) -> Bools:
    rows, columns = (span for span in box if isinstance(span, slice))
    patch = Image.new("1", (columns.stop - columns.start, rows.stop - rows.start))
    if not patch.width * patch.height:
        return np.zeros(patch.size[::-1], bool)
    pen = ImageDraw.Draw(patch)
    centres = [(x - columns.start, y - rows.start) for x, y in stroke.points]
    pen.line(centres, fill=1, width=stroke.width)
    pen.point(centres, fill=1)
    for centre in centres:
        pen.circle(centre, stroke.width // 2, fill=1)
    inside = np.array(patch)
    for y, start, stop in stroke.rows:
        inside[y - rows.start, start - columns.start : stop - columns.start] = True
    return inside


def stroke_over(region: Bools, value: int, point: tuple[int, int], z: int | None) -> Stroke:
    """Return the stroke that fills a region of a plane, from a click at a point in it."""
    y, x = np.nonzero(np.diff(np.pad(region, [(0, 0), (1, 1)])))
    rows = zip(y[::2].tolist(), x[::2].tolist(), x[1::2].tolist(), strict=True)
    return Stroke(value, 1, (point,), z, tuple(rows))
