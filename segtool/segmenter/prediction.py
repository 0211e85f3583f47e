"""Each pixel's class, and probabilities that are made a few rows at a time, on request."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, turned
from segtool.core.classes import ClassMap
from segtool.core.prompts import Box, slices_of, with_scribbles
from segtool.core.resample import resize_plane
from segtool.core.scores import first_largest, softmax
from segtool.core.threads import in_parallel, serial_blas, strips
from segtool.features.pixels import colour_rows
from segtool.learn.labels import as_probabilities
from segtool.learn.scorers import Scorer

ProbabilityRows: TypeAlias = Callable[[slice], Floats]  # Rows of the image to (classes, rows, W).
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Prediction:
    """`labels` is (H, W) uint8 class indices, and `scribbles` has the same size."""

    labels: Array
    classes: ClassMap
    scribbles: Array
    rows_of: ProbabilityRows
    confidence: float | None = None  # A trained model's, from 0 to 1.
    instances: Array | None = None  # Each pixel's object, where the prompts tell them apart.

    def within(self, valid: Bools | None, level: int) -> "Prediction":
        """Return it with the pixels that hold no data given to the background, if there is one."""
        rest = np.flatnonzero(~self.classes.objects()).astype(np.uint8)
        if valid is None or not len(rest):
            return self
        return replace(
            self, labels=np.where(valid[..., :: 1 << level, :: 1 << level], self.labels, rest[0])
        )

    def boxed(self, box: Box | None, level: int) -> "Prediction":
        """Return it with the background everywhere outside a box, but on scribbles."""
        if box is None:
            return self
        inside = self.scribbles > 0
        inside[slices_of(box, level)] = True
        return self.within(inside | ~self.classes.objects()[self.labels], 0)

    def pasted(self, window: tuple[slice, ...], scribbles: Array, rest: int) -> "Prediction":
        """Return it as a window of a whole image with these scribbles, amid the class `rest`."""
        labels, top = with_scribbles(np.array(rest, np.uint8), scribbles), window[0].start
        labels[window] = self.labels

        def rows_of(rows: slice) -> Floats:
            block = np.zeros((len(self.classes), *labels[rows].shape), np.float32)
            block[rest] = 1
            start, stop = max(rows.start, top), min(rows.stop, top + len(self.labels))
            if start < stop:
                own = self.rows_of(slice(start - top, stop - top))
                block[:, start - rows.start : stop - rows.start, *window[1:]] = own
            return block

        return Prediction(labels, self.classes, scribbles, rows_of)

    def turned(self, turns: int) -> "Prediction":
        """Return it for the image that is turned so."""
        if not turns:
            return self
        rows_of = made_whole(lambda: turned(self.rows_of(slice(0, len(self.labels))), turns, 1))
        labels = np.ascontiguousarray(turned(self.labels, turns))
        return Prediction(labels, self.classes, turned(self.scribbles, turns), rows_of)

    def on_slice(self, z: int) -> "Prediction":
        """Return it for one slice of its volume."""
        rows_of = made_whole(lambda: self.rows_of(slice(z, z + 1))[:, 0])
        return Prediction(self.labels[z], self.classes, self.scribbles[z], rows_of)

    def labels_among(self, classes: ClassMap) -> Array:
        """Return the labels as indices of the same classes in another order."""
        indices = np.array([classes.ids.index(own) for own in self.classes.ids], np.uint8)
        return np.asarray(indices[self.labels])

    def mask(self) -> Array:
        """Return the values of the mask file."""
        return self.classes.mask_of(self.labels)

    def probabilities(self) -> Floats:
        """Return (H, W, classes) float32 in the order of the ids.

        They sum to 1, are sure on scribbles, and agree with the labels.
        """
        count, by_id = len(self.classes), self.classes.by_id()
        result = np.empty((*self.labels.shape, count), np.float32)

        def fill(rows: slice) -> None:
            block, labels = self.rows_of(rows).astype(np.float32), self.labels[rows]
            # Where a later step overruled the scores, its class leads, though only just.
            np.put_along_axis(block, labels[None], block.max(axis=0) * 1.001 + 1e-6, 0)
            scribbled = self.scribbles[rows] > 0
            block[:, scribbled] = np.arange(count)[:, None] == labels[scribbled]
            block = block[by_id]
            result[rows] = np.moveaxis(block / block.sum(axis=0), 0, -1)

        with serial_blas():
            in_parallel(fill, strips(self.labels.shape, 4 * _VALUES_AT_ONCE // count))
        return result


@dataclass(frozen=True)
class Enlarged:
    """Probabilities interpolated from small planes."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return np.stack([resize_plane(plane, self.shape, rows) for plane in self.planes])


@dataclass(frozen=True)
class Softened:
    """Probabilities from small planes of log-odds."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return softmax(Enlarged(self.planes, self.shape)(rows))


@dataclass(frozen=True)
class PerPixel:
    """Probabilities that a learner gives each pixel's colour and position."""

    scorer: Scorer
    levels: Array
    position: float

    def __call__(self, rows: slice) -> Floats:
        width = self.levels[0, 0].size
        pixels = np.arange(rows.start * width, rows.stop * width)
        scores = self.scorer(colour_rows(self.levels, pixels, self.position))
        return as_probabilities(scores).T.reshape(scores.shape[1], -1, *self.levels.shape[2:])


def made_whole(make: Callable[[], Floats]) -> ProbabilityRows:
    """Return rows of probabilities that are all made when the first are asked for."""
    lock, whole = threading.Lock(), cache(make)

    def rows_of(rows: slice) -> Floats:
        with lock:
            return whole()[:, rows]

    return rows_of


def likeliest(rows_of: ProbabilityRows, classes: int, scribbles: Array) -> Array:
    """Return each pixel's class: its scribble's, or else the likeliest."""
    labels = np.empty(scribbles.shape, np.uint8)

    def decide(rows: slice) -> None:
        labels[rows] = with_scribbles(first_largest(rows_of(rows)), scribbles[rows])

    in_parallel(decide, strips(labels.shape, _VALUES_AT_ONCE // classes))
    return labels
