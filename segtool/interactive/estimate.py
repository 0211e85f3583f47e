"""What a back end estimates: the log-odds of each class in a window."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import UpsampledSoftmax
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import covering, on_grid

# The log-odds of a class that is taken as given: as sure as the graph cut usually is.
_GIVEN_ODDS = 4.0


@dataclass(frozen=True)
class Window:
    """A region of interest, and the index of the class that lies all around it."""

    box: Box
    surrounding: int = 0


@dataclass(frozen=True)
class Estimate:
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

    def within(self, outer: Window) -> "Estimate":
        """Return, for the whole image, an estimate that was made in a window of it."""
        corner = outer.box[: len(outer.box) // 2]
        box = tuple(np.add(self.window.box, corner * 2).tolist())
        is_whole = box == outer.box
        return Estimate(self.planes, outer if is_whole else Window(box, self.window.surrounding))

    def probability_rows(self, shape: tuple[int, ...], rows: slice) -> Floats:
        """Return (classes, rows, W) of an image. Outside the window, they are sure."""
        window_rows, *window_columns = span = slices_of(self.window.box)
        block = np.zeros((len(self.planes), rows.stop - rows.start, *shape[1:]), np.float32)
        block[self.window.surrounding] = 1
        start = max(rows.start, window_rows.start)
        stop = min(rows.stop, window_rows.stop)
        if start < stop:
            rows_of = UpsampledSoftmax(self.planes, tuple(side.stop - side.start for side in span))
            inside = rows_of(slice(start - window_rows.start, stop - window_rows.start))
            block[:, start - rows.start : stop - rows.start, *window_columns] = inside
        return block


def odds_of_labels(labels: Array, class_count: int) -> Floats:
    """Return (classes, ...) log-odds of class indices that are taken as given."""
    return np.equal.outer(np.arange(class_count), labels) * np.float32(_GIVEN_ODDS)
