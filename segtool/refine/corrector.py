"""The corrector: a small U-Net that looks at the last mask, and at a prompt that contradicts it.

As in FocalClick, it sees a window around the prompt, whose size follows that of the error. It only
ever grows one side of a mask, which may be the background. training/fit_corrector.py fits it on its
own earlier masks, as RITM does.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.resample import Span, at_level, frame_of, pooled, resize_ids, shrink, span_of
from segtool.learn.unet import UNet
from segtool.refine import corrector_cues
from segtool.refine.fitted import NETWORKS_FOLDER

# How `Correction.marks` codes the prompts of the side that grows, and those against it.
OWN = 1
RIVAL = 2
# A side that holds this share of the frame surrounds the other. A cropped object holds less.
_SURROUNDING_SHARE = 0.8

# The network is fitted to the values from here on, so a change needs a refit.
# The cells along each side of a window, in an image and in a volume.
GRID = {2: 80, 3: 32}
# From the prompt, a window reaches this many times its distance from its own side,
_REACH_OF_GAP = 2.5
# and at least this share of the object's size, and so many pixels.
_REACH_OF_OBJECT = 0.5
_MIN_REACH = 16
# A thin or scattered object's size is this many times its area over its perimeter.
_SIZE_OF_THICKNESS = 14
# If the change runs off the window, one of twice the size is tried, so many times at most.
_MAX_WIDENINGS = 2
# The margin of the window on a whole object, as a share of the object's box.
_WHOLE_MARGIN = 0.2
# Sizes are estimated on at most so many samples a side, in an image and in a volume.
_SAMPLES = {2: 192, 3: 48}


@dataclass(frozen=True)
class Correction:
    """A mask, and a prompt that contradicts it. All arrays have the size of the finest level.

    Attributes:
        pyramid: The image's levels.
        spacing: The size of a pixel along each axis.
        held: What the prompt's side holds so far.
        marks: OWN and RIVAL under all the prompts, this one included, and 0 elsewhere.
        contradicted: (n, axes), the pixels of the prompt that its side does not hold. With none,
            the network is asked for the whole mask.
        is_object: Whether that side is an object, and not its background.
        box: What the object lies in, if the whole mask is asked for.
    """

    pyramid: list[Array]
    spacing: Floats
    held: Bools
    marks: Array
    contradicted: Ints
    is_object: bool
    box: Span | None = None

    def by_frame(self) -> "Correction":
        """Take a side that surrounds the other for the background, whatever its class is called."""
        share = frame_of(self.held).mean()
        if max(share, 1 - share) < _SURROUNDING_SHARE:
            return self
        return replace(self, is_object=bool(share < 0.5))

    @cached_property
    def object_span(self) -> Span | None:
        """Return the box around the object, if it has any pixel."""
        return span_of(self.held if self.is_object else ~self.held)

    @cached_property
    def gap_and_size(self) -> tuple[float, float]:
        """Return how far the prompt is from its own side, and the object's size."""
        if self.object_span is None:
            side = max(self.held.shape * self.spacing)
            return side * _WHOLE_MARGIN, side * _WHOLE_MARGIN
        start, stop = np.transpose([(side.start, side.stop) for side in self.object_span])
        steps = np.ceil((stop - start) / _SAMPLES[self.held.ndim]).astype(np.intp)
        is_object = np.pad(self.held[tuple(map(slice, start, stop, steps))] == self.is_object, 1)
        cell = steps * self.spacing
        faces = [np.diff(is_object, axis=axis) for axis in range(is_object.ndim)]
        surface = sum(np.count_nonzero(face) / side for face, side in zip(faces, cell, strict=True))
        count = np.count_nonzero(is_object)
        if not count:  # It slipped between the samples.
            return 0, float(cell.max())
        size = min((count * cell.prod()) ** (1 / len(cell)), _SIZE_OF_THICKNESS * count / surface)
        if not len(self.contradicted):
            return 0, size
        border = start + (np.vstack([np.argwhere(face) for face in faces]) - 1) * steps
        some = self.contradicted[:: len(self.contradicted) // _SAMPLES[3] + 1]
        gaps = np.linalg.norm((some[:, None] - border) * self.spacing, axis=2).min(axis=1)
        return float(gaps.max()), size


@dataclass(frozen=True)
class View:
    """A window of a correction, whose corners lie on whole pixels of a level of the pyramid."""

    correction: Correction
    span: Span
    level: int

    @classmethod
    def around(cls, correction: Correction, low: Array, high: Array) -> "View":
        """Return the view between two corners, moved so that it lies in the image."""
        shape = np.array(correction.held.shape)
        sides = np.minimum(high - low, shape)
        start = np.clip(low, 0, shape - sides)
        halvings = int(math.log2(max(min(sides[-2:]) / GRID[len(shape)], 1)))
        level = min(halvings, len(correction.pyramid) - 1)
        unit = np.array([1, 1 << level, 1 << level])[-len(shape) :]
        stop = np.minimum(np.ceil((start + sides) / unit) * unit, shape)
        start = np.floor(start / unit) * unit
        return cls(correction, tuple(map(slice, map(int, start), map(int, stop))), level)

    @property
    def shape(self) -> tuple[int, ...]:
        """Return that of the network's grid."""
        return (GRID[len(self.span)],) * len(self.span)

    @property
    def cell(self) -> Floats:
        """Return the size of a cell along each axis."""
        sides = [side.stop - side.start for side in self.span]
        return np.asarray(sides * self.correction.spacing / self.shape)

    def averaged(self, planes: Array) -> Floats:
        """Bring (planes, ...) that cover the window to the grid."""
        small = shrink(planes, tuple(np.minimum(planes.shape[1:], self.shape).tolist()))
        return np.array([resize_ids(plane, self.shape) for plane in small])

    def cells_on(self, pixels: Ints) -> Bools:
        """Return the cells that hold any of some (n, axes) pixels."""
        start, stop = np.transpose([(side.start, side.stop) for side in self.span])
        inside = pixels[((pixels >= start) & (pixels < stop)).all(axis=1)]
        cells = np.zeros(self.shape, bool)
        cells[*((inside - start + 0.5) * self.shape / (stop - start)).astype(np.intp).T] = True
        return cells

    @cached_property
    def held(self) -> Bools:
        """Return the cells that the prompt's side holds."""
        return resize_ids(self.correction.held[self.span], self.shape)

    def cues(self) -> Floats:
        """Return the network's inputs, as (cues, ...) on the grid."""
        correction = self.correction
        step = 1 << self.level
        marks = pooled(correction.marks[self.span], step)
        start = [side.start for side in self.span]
        unit = [1, step, step][-marks.ndim :]
        own, rivals = (self.cells_on(np.argwhere(marks == k) * unit + start) for k in (OWN, RIVAL))
        outside_box = np.zeros(self.shape, bool)
        if correction.box is not None:
            outside_box = ~corrector_cues.cells_within(correction.box, self.span, self.shape)
        return corrector_cues.cues_of(
            corrector_cues.Window(
                levels=self.averaged(
                    correction.pyramid[self.level][:, *at_level(self.span, self.level)]
                ),
                surroundings=self._surroundings(),
                cell=self.cell / self.cell.max(),
                held=self.held,
                contradicted=self.cells_on(correction.contradicted),
                own=own,
                rivals=rivals,
                outside_box=outside_box,
                frame=self.edge_cells(on_frame=True),
                is_object=correction.is_object,
                gap_and_size=np.divide(correction.gap_and_size, self.cell.max()),
            )
        )

    def edge_cells(self, on_frame: bool) -> Bools:
        """Return the outermost cells along the sides that lie on the image's frame, or the rest."""
        cells = np.zeros(self.shape, bool)
        for axis, (side, size) in enumerate(
            zip(self.span, self.correction.held.shape, strict=True)
        ):
            cells.swapaxes(0, axis)[0] |= (side.start == 0) == on_frame
            cells.swapaxes(0, axis)[-1] |= (side.stop == size) == on_frame
        return cells

    def _surroundings(self) -> tuple[Array, Bools]:
        """Return samples of the levels and of `held`, from a window of three times the size."""
        places = [
            np.linspace(
                max(2 * side.start - side.stop, 0),
                min(2 * side.stop - side.start, size) - 1,
                count // 2,
                dtype=np.intp,
            )
            for side, size, count in zip(
                self.span, self.correction.held.shape, self.shape, strict=True
            )
        ]
        *slices, y, x = np.ix_(*places)
        coarse = *slices, y >> self.level, x >> self.level
        levels = np.array([band[coarse] for band in self.correction.pyramid[self.level]])
        return levels, self.correction.held[*slices, y, x]


# It returns the log-odds of the prompt's side in each cell of a view.
Predictor: TypeAlias = Callable[[View], Floats]


def predicted_odds(view: View) -> Floats:
    """Run the fitted network on a view."""
    return _network(len(view.span))(view.cues())


def error_around_prompt(
    correction: Correction, predict: Predictor = predicted_odds
) -> tuple[Span, Floats]:
    """Return a window on the error under a prompt, and the log-odds of the prompt's side there."""
    from scipy import ndimage  # Slow to import.

    for widening in range(_MAX_WIDENINGS + 1):
        view = view_on_prompt(correction, widening)
        odds = predict(view)
        prompt = view.cells_on(correction.contradicted)
        parts, _ = ndimage.label(((odds > 0) & ~view.held) | prompt)
        if not np.isin(parts[view.edge_cells(on_frame=False)], parts[prompt]).any():
            break
    return view.span, odds


def view_on_prompt(correction: Correction, widening: int) -> View:
    """Return the view around a prompt, with its reach doubled so many times."""
    gap, size = correction.gap_and_size
    low = correction.contradicted.min(axis=0)
    high = correction.contradicted.max(axis=0) + 1
    reach = max(_REACH_OF_GAP * gap, _REACH_OF_OBJECT * size, _MIN_REACH) * 2**widening
    half_side = (reach + max((high - low) * correction.spacing) / 2) / correction.spacing
    middle = (low + high) / 2
    return View.around(correction, middle - half_side, middle + half_side)


def view_on_object(correction: Correction) -> View:
    """Return the view on a whole mask, or on its box."""
    span = correction.box or correction.object_span
    assert span is not None
    low, high = np.transpose([(side.start, side.stop) for side in span])
    margin = np.maximum(_WHOLE_MARGIN * (high - low), _MIN_REACH / 2)
    if correction.box is not None:  # Nothing is missed out there.
        margin /= 2
    return View.around(
        correction, (low - margin).clip(0), np.minimum(high + margin, correction.held.shape)
    )


@cache
def _network(axes: int) -> UNet:
    return UNet.read(NETWORKS_FOLDER / f"corrector-{axes}d.npz")
