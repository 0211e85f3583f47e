"""Class probabilities at the photo's size, made a few rows at a time and only on request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.resample import resize_plane
from segtool.core.threads import in_parallel, serial_blas, strips
from segtool.features.pixels import colour_rows
from segtool.learn.labels import as_shares
from segtool.learn.models import Model

Shares: TypeAlias = Callable[[slice], Floats]  # Rows of the photo to (classes, rows, W).
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Enlarged:
    """Shares interpolated from small planes."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return np.stack([resize_plane(plane, self.shape, rows) for plane in self.planes])


@dataclass(frozen=True)
class Softened:
    """Shares from small planes of log-odds."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return softmax(Enlarged(self.planes, self.shape)(rows))


@dataclass(frozen=True)
class PerPixel:
    """Shares that a model gives each pixel's colour and position."""

    model: Model
    levels: Array
    position: float

    def __call__(self, rows: slice) -> Floats:
        width = self.levels.shape[2]
        pixels = np.arange(rows.start * width, rows.stop * width)
        scores = self.model(colour_rows(self.levels, pixels, self.position))
        return as_shares(scores).T.reshape(scores.shape[1], -1, width)


def likeliest(shares: Shares, order: Array, marks: Array) -> Array:
    """Return each pixel's class: its stroke's, or order[k] for its largest share k."""
    labels = np.empty(marks.shape, np.uint8)

    def decide(rows: slice) -> None:
        best = order[first_largest(shares(rows))]
        labels[rows] = np.where(marks[rows] > 0, marks[rows] - 1, best)

    in_parallel(decide, strips(marks.shape, _VALUES_AT_ONCE // len(order)))
    return labels


def softmax(scores: Floats) -> Floats:
    """Turn log-odds into shares along the first axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -50))
    shares: Floats = odds / odds.sum(axis=0)
    return shares


def first_largest(planes: Floats) -> Array:
    """Return argmax over the first axis as uint8. NumPy's own is slow along a short axis."""
    best, largest = np.zeros(planes.shape[1:], np.uint8), planes[0]
    for k in range(1, len(planes)):
        best[planes[k] > largest] = k
        largest = np.maximum(largest, planes[k])
    return best


def probabilities_of(shares: Shares, order: Array, labels: Array, marks: Array) -> Floats:
    """Return (H, W, classes) float32 that sum to 1, are sure on strokes and agree with labels."""
    result = np.empty((*labels.shape, len(order)), np.float32)

    def fill(rows: slice) -> None:
        block = shares(rows)[np.argsort(order)].astype(np.float32)
        chosen = labels[None, rows]
        # Where a later step overruled the scores, its class leads, though only just.
        np.put_along_axis(block, chosen, block.max(axis=0, keepdims=True) * 1.001 + 1e-6, 0)
        marked = marks[rows] > 0
        block[:, marked] = np.arange(len(order))[:, None] == labels[rows][marked]
        result[rows] = np.moveaxis(block / block.sum(axis=0), 0, -1)

    with serial_blas():
        in_parallel(fill, strips(labels.shape, 4 * _VALUES_AT_ONCE // len(order)))
    return result
