"""Measure strokes, to tell the initial strokes from the short ones that correct their result."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import Array, Bools, Ints
from segtool.core.prompts import Prompts
from segtool.core.resample import pooled

# A stroke is a click below this length, as a share of the image's side,
CLICK_LENGTH = 0.06
# or below this ratio of length to width, as with a large brush or two clicks that touch.
_CLICK_ASPECT = 4
# A click is a correction if it has less than this share of the length of its class's longest
# stroke.
_CORRECTION_LENGTH = 0.5
# A stroke is long from this share of the image's side. With none that long, the user only clicks.
_LONG_STROKE = 0.12
# Strokes are measured on a grid of at most this many cells a slice, which bounds the time.
_MAX_CELLS = 300_000


class Strokes:
    """The separate strokes of some prompts. Arrays have an entry for each scribbled cell."""

    def __init__(self, prompts: Prompts) -> None:
        height, width = prompts.scribbles.shape[-2:]
        self._prompts = prompts
        self._step = int((height * width / _MAX_CELLS) ** 0.5) + 1
        self._grid = pooled(prompts.scribbles, self._step)
        self._cells = np.flatnonzero(self._grid > 0)
        self._classes = self._grid.flat[self._cells] - 1

        numbers = connected_parts(self._cells, self._grid.shape, self._classes)
        sizes = np.bincount(numbers)
        variances = np.zeros(len(sizes))
        for coordinates in np.unravel_index(self._cells, self._grid.shape):
            offsets = coordinates - (np.bincount(numbers, coordinates) / sizes)[numbers]
            variances += np.bincount(numbers, offsets**2) / sizes
        # A straight stroke's variance is a twelfth of its length squared.
        squared_lengths = 12 * variances + 1
        self._is_stubby = (squared_lengths < _CLICK_ASPECT * sizes)[numbers]
        self._lengths = np.sqrt(squared_lengths / np.prod(self._grid.shape[-2:]))[numbers]
        self._longest = self._largest_of_each_class(self._lengths)
        self._longest_line = self._largest_of_each_class(self._lengths * ~self._is_stubby)

    def has_long_stroke(self) -> Bools:
        """Tell it for each class. An organ may be a speck in its volume, so there any line is."""
        return self._longest_line > 0 if self._grid.ndim == 3 else self._longest >= _LONG_STROKE

    def has_only_clicks(self) -> Bools:
        """Tell, for each class, whether all its strokes are round and small."""
        return np.asarray((self._longest_line == 0) & (self._longest < _LONG_STROKE))

    def without_corrections(self, click_length: float = CLICK_LENGTH) -> Prompts:
        """Return the prompts without the clicks beside a longer stroke of their class."""
        if not self.has_long_stroke().any():
            return self._prompts
        is_click = (self._lengths < click_length) | self._is_stubby
        is_short = self._lengths < _CORRECTION_LENGTH * self._longest[self._classes]
        is_short |= self._is_stubby & (self._lengths < self._longest_line[self._classes])
        corrections = self._cells[is_click & is_short & ~self._completes_drawn_slice()]
        if not len(corrections):
            return self._prompts
        dropped = np.zeros(self._grid.shape, np.uint8)
        dropped.flat[corrections] = self._grid.flat[corrections]
        scribbles = self._prompts.scribbles.copy()
        for pixels, classes in self._prompts.scribbled():
            *slices, y, x = np.unravel_index(pixels, scribbles.shape)
            is_dropped = dropped[*slices, y // self._step, x // self._step] == classes + 1
            scribbles.flat[pixels[is_dropped]] = 0
        return replace(self._prompts, scribbles=scribbles)

    def _completes_drawn_slice(self) -> Bools:
        """Tell which cells lie in a slice with lines, but none of their class: an organ's tip."""
        if self._grid.ndim == 2:
            return np.zeros(len(self._cells), bool)
        is_line = ~self._is_stubby
        coordinates = np.unravel_index(self._cells, self._grid.shape)
        slices = min(coordinates, key=lambda along_axis: len(np.unique(along_axis[is_line])))
        has_line = np.zeros((len(self._longest), slices.max() + 1), bool)
        has_line[self._classes[is_line], slices[is_line]] = True
        return np.asarray(has_line[:, slices].any(axis=0) & ~has_line[self._classes, slices])

    def _largest_of_each_class(self, values: Array) -> Array:
        largest = np.zeros(len(self._prompts.classes))
        np.maximum.at(largest, self._classes, values)
        return largest


def connected_parts(pixels: Ints, shape: tuple[int, ...], values: Array | None = None) -> Ints:
    """Number the parts, each of one value and joined even by corners, of ascending flat positions.

    ndimage.label would need an array of the whole image, and is slow to import.
    """
    coordinates = np.array(np.unravel_index(pixels, shape))
    links = []
    for step in itertools.product((0, 1, -1), repeat=len(shape)):
        if step <= (0,) * len(shape):  # One of each two opposite steps will do.
            continue
        # Clipped at the frame, a step still leads to a neighbour, or nowhere.
        neighbours = np.ravel_multi_index(tuple(coordinates + np.c_[list(step)]), shape, "clip")
        places = np.minimum(np.searchsorted(pixels, neighbours), len(pixels) - 1)
        has_same_value = values is None or values[places] == values
        joined = np.flatnonzero((pixels[places] == neighbours) & has_same_value)
        links.append((joined, places[joined]))
    first, second = np.hstack(links)
    graph = sparse.csr_array((np.ones(len(first), bool), (first, second)), (len(pixels),) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
