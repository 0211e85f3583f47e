"""Tell the strokes that lead to a first answer from the dabs that correct it."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import Array, Ints
from segtool.core.prompts import Prompts
from segtool.core.resample import pooled

_SHORT = 0.5  # Of the class's longest stroke.
DAB = 0.06  # Of the image's side.
_STUBBY = 4  # Length over width.
_DOTTED = 12  # Specks of one class.
_MOST_CELLS = 300_000


def without_dabs(prompts: Prompts, dab: float = DAB) -> Prompts:
    """Drop the strokes that are short for their class, and also small in the image or stubby."""
    step = int((prompts.scribbles.size / _MOST_CELLS) ** 0.5) + 1
    grid = pooled(prompts.scribbles, step)
    cells = np.flatnonzero(grid > 0)
    owners = grid.flat[cells]
    strokes = connected(cells, grid.shape, owners)
    sizes, variances = np.bincount(strokes), np.zeros(len(cells))
    for places in np.divmod(cells, grid.shape[1]):
        offsets = places - (np.bincount(strokes, places) / sizes)[strokes]
        variances += (np.bincount(strokes, offsets**2) / sizes)[strokes]
    # A straight stroke's variance is a twelfth of its length squared.
    lengths, longest = np.sqrt((12 * variances + 1) / grid.size), np.zeros(256)
    np.maximum.at(longest, owners, lengths)
    stubby = lengths**2 * grid.size < _STUBBY * sizes[strokes]  # As two or three dabs that touch.
    dabs = (lengths < _SHORT * longest[owners]) & ((lengths < dab) | stubby)
    # A tool that records only where the mouse was seen leaves its strokes as rows of specks.
    specks = sizes[strokes] < 2 * lengths * grid.size**0.5
    dotted = np.bincount(owners, specks / sizes[strokes], 256) >= _DOTTED
    dabs = np.where(dotted[owners], ~specks & (lengths < dab), dabs)
    if not dabs.any() or (longest.max() < 2 * DAB and not dotted.any()):  # Clicks alone all lead.
        return prompts
    dropped, scribbles = np.zeros(grid.shape, np.uint8), prompts.scribbles.copy()
    dropped.flat[cells[dabs]] = owners[dabs]
    for pixels, classes in prompts.scribbled():
        y, x = np.divmod(pixels, scribbles.shape[1])
        scribbles.flat[pixels[dropped[y // step, x // step] == classes + 1]] = 0
    return replace(prompts, scribbles=scribbles)


def connected(pixels: Ints, shape: tuple[int, ...], values: Array | None = None) -> Ints:
    """Number the parts, each of one value and joined even by corners, of ascending flat positions.

    ndimage.label would need an array of the whole image, and is slow to import.
    """
    links, places = [], np.array(np.unravel_index(pixels, shape))
    for step in itertools.product((0, 1, -1), repeat=len(shape)):
        if step <= (0,) * len(shape):  # One of each two opposite steps will do.
            continue
        # Clipped at the frame, a step still leads to a neighbour, or nowhere.
        wanted = np.ravel_multi_index(tuple(places + np.c_[list(step)]), shape, "clip")
        found = np.minimum(np.searchsorted(pixels, wanted), len(pixels) - 1)
        same = values is None or values[found] == values
        joined = np.flatnonzero((pixels[found] == wanted) & same)
        links.append((joined, found[joined]))
    first, second = np.hstack(links)
    graph = sparse.csr_array((np.ones(len(first), bool), (first, second)), (len(pixels),) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
