"""What the steps of the pipeline hand on: scores in a window, and then an estimate with labels."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import Softened
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import covering, on_grid, resize_ids
from segtool.core.scores import softmax

# The log-odds of a class that is taken as given: as sure as the graph cut usually is.
_GIVEN_ODDS = 4.0


@dataclass(frozen=True)
class Window:
    """A region of interest, and the index of the class that lies all around it."""

    box: Box
    surrounding: int = 0


@dataclass(frozen=True)
class Scores:
    """Log-odds for each class in a window, as (classes, h, w) planes of any size."""

    planes: Floats
    window: Window

    def in_box(self, box: Box, shape: tuple[int, ...]) -> Floats:
        """Return the log-odds in any box of the image, as planes of some shape."""
        if box == self.window.box and shape == self.planes.shape[1:]:
            return self.planes
        cells = []
        is_inside = []
        spans = zip(slices_of(box), slices_of(self.window.box), strict=True)
        for (span, window), size, side in zip(spans, shape, self.planes.shape[1:], strict=True):
            length = window.stop - window.start
            pixels = covering(np.arange(size), size, span.stop - span.start)
            pixels += span.start - window.start
            is_inside.append((pixels >= 0) & (pixels < length))
            cells.append(covering(pixels.clip(0, length - 1), length, side))
        planes = np.array([on_grid(plane, cells) for plane in self.planes])
        is_outside = ~reduce(np.logical_and.outer, is_inside)
        planes[:, is_outside] = odds_of_labels(np.array([self.window.surrounding]), len(planes))
        return planes


@dataclass(frozen=True)
class Estimate:
    """What the initial prompts say. Every source of a mask gives one, and corrections take any.

    Attributes:
        labels: Class indices of the whole image, at a `level` of its pyramid.
        is_exact: Whether they were given, and not worked out from the scores.
        uncorrected: The labels that the scores belong to, if corrections have changed them since.
        patches: What the last corrections made of it, since the editor asks again after each one.
    """

    scores: Scores
    labels: Array
    level: int
    is_exact: bool = False
    uncorrected: Array | None = None
    patches: dict[Hashable, Array] = field(default_factory=dict)

    def copy_to_correct(self) -> "Estimate":
        """Return it with labels that may be changed. Where they are, they are taken as given."""
        return replace(self, labels=self.labels.copy(), uncorrected=self.labels)

    def labels_in(self, box: Box) -> Array:
        """Return a view of the labels in a box of the image."""
        return self.labels[slices_of(box, self.level)]

    def scores_in(self, box: Box, shape: tuple[int, ...]) -> Floats:
        """Return the log-odds in a box of the image, as planes of some shape."""
        if self.is_exact:
            return odds_of_labels(resize_ids(self.labels_in(box), shape), len(self.scores.planes))
        planes = self.scores.in_box(box, shape)
        if self.uncorrected is None:
            return planes
        labels = resize_ids(self.labels_in(box), shape)
        is_changed = labels != resize_ids(self.uncorrected[slices_of(box, self.level)], shape)
        return np.where(is_changed, odds_of_labels(labels, len(planes)), planes)

    def probability_rows(self, rows: slice) -> Floats:
        """Return (classes, rows, W) probabilities, which are sure outside the window."""
        if self.is_exact:
            return softmax(odds_of_labels(self.labels[rows], len(self.scores.planes)))
        window = self.scores.window
        window_rows, *window_columns = span = slices_of(window.box, self.level)
        block = np.zeros((len(self.scores.planes), *self.labels[rows].shape), np.float32)
        block[window.surrounding] = 1
        start = max(rows.start, window_rows.start)
        stop = min(rows.stop, window_rows.stop)
        if start < stop:
            rows_of = Softened(self.scores.planes, self.labels[span].shape)
            inside = rows_of(slice(start - window_rows.start, stop - window_rows.start))
            block[:, start - rows.start : stop - rows.start, *window_columns] = inside
        if self.uncorrected is not None:
            labels = self.labels[rows]
            is_changed = labels != self.uncorrected[rows]
            block[:, is_changed] = softmax(odds_of_labels(labels[is_changed], len(block)))
        return block


def odds_of_labels(labels: Array, class_count: int) -> Floats:
    """Return (classes, ...) log-odds of class indices that are taken as given."""
    return np.equal.outer(np.arange(class_count), labels) * np.float32(_GIVEN_ODDS)
