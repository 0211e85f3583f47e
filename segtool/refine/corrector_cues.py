"""What the corrector sees in a window. It is fitted to all of this, so a change needs a refit.

Colours are taken relative to the prompt's, so that nothing is learned about particular ones.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import TINY, Array, Bools, Floats, Ints
from segtool.core.resample import Span
from segtool.features.colour import colour_planes

# Every cue is cut off at this size.
MAX_CUE = 3.9
# Hue tells things apart better than lightness, which changes with the shade.
_CHANNEL_WEIGHTS = np.array([1, 2, 2], np.float32)
# Added to a window's contrast, so that the noise of a flat one is not stretched into edges.
_MIN_CONTRAST = 0.004
# The colour models are histograms of so many bins a channel, between minus and plus this value.
_BINS = 15
_HISTOGRAM_RANGE = 2.5
_MIN_BIN_SHARE = 2e-4
# A geodesic step costs this much beside its change of colour.
_STEP_COST = 0.01
_MAX_GEODESIC = 20
# In cells: how far a prompt shows around itself, and the scale of depth in the mask.
_PROMPT_RADIUS = 3
_DEPTH_SCALE = 8


@dataclass(frozen=True)
class Window:
    """A correction on the network's grid. `corrector.Correction` explains the names.

    Attributes:
        surroundings: Samples of the levels from a wider area, and whether each is held.
        cell: A cell's sides, over the longest. `gap_and_size` is in that unit too.
        frame: The cells on the image's own border.
    """

    levels: Floats
    surroundings: tuple[Array, Bools]
    cell: Floats
    held: Bools
    contradicted: Bools
    own: Bools
    rivals: Bools
    outside_box: Bools
    frame: Bools
    is_object: bool
    gap_and_size: Floats


def cues_of(window: Window) -> Floats:
    """Return (cues, ...) on the grid."""
    from scipy import ndimage  # Slow to import.

    def distance_to(cells: Bools) -> Floats:
        if not cells.any():
            return np.full(cells.shape, 2.0 * len(cells), np.float32)
        return np.asarray(ndimage.distance_transform_edt(~cells, window.cell), np.float32)

    held = window.held
    prompt = next(cells for cells in (window.contradicted, window.own, held, ~held) if cells.any())
    colours, wider_colours = _relative_colours(window, ndimage.binary_dilation(prompt))
    steps = [np.linalg.norm(np.diff(colours, axis=1 + axis), axis=0) for axis in range(held.ndim)]
    edges = np.sqrt(
        sum(
            np.square(slope).sum(axis=0)
            for slope in np.gradient(colours, axis=range(1, colours.ndim))
        )
    )
    gap, size = window.gap_and_size
    from_prompt = distance_to(window.contradicted)
    from_prompt_geodesic, *from_others = _geodesic(
        steps, prompt, held, window.rivals | window.outside_box
    )
    cues = [
        *colours,
        np.log(np.linalg.norm(colours, axis=0) + 0.1),
        np.log(edges + 0.03) + 2,
        _colour_odds(colours, colours, held),
        _colour_odds(colours, wider_colours, window.surroundings[1]),
        from_prompt_geodesic,
        *from_others,
        2 * held - 1,
        2 * np.tanh((distance_to(~held) - distance_to(held)) / _DEPTH_SCALE),
        3 * np.exp(-from_prompt / _PROMPT_RADIUS),
        2 * np.tanh(1 - from_prompt / (gap + 1)) * window.contradicted.any(),
        3 * np.exp(-distance_to(window.own) / _PROMPT_RADIUS),
        3 * np.exp(-distance_to(window.rivals) / _PROMPT_RADIUS),
        2 * window.outside_box,
        2 * window.frame,
        2 * window.is_object - 1,
        np.log((size + 1) / len(held)) + 0.5,
    ]
    return np.array(np.broadcast_arrays(*cues), np.float32).clip(-MAX_CUE, MAX_CUE)


def cells_within(box: Span, window: Span, shape: tuple[int, ...]) -> Bools:
    """Return the cells of a window's grid whose centres lie in a box."""
    inside = np.ones(shape, bool)
    for axis, (wanted, side, count) in enumerate(zip(box, window, shape, strict=True)):
        centres = side.start + (np.arange(count) + 0.5) * (side.stop - side.start) / count
        inside.swapaxes(0, axis)[(centres < wanted.start) | (centres > wanted.stop)] = False
    return inside


def _relative_colours(window: Window, prompt: Bools) -> tuple[Floats, Floats]:
    """Return three channels of the window and of its surroundings, which are 0 at the prompt."""
    colours = colour_planes(window.levels)
    wider = colour_planes(window.surroundings[0])
    rows = colours.reshape(len(colours), -1)
    basis = np.diag(_CHANNEL_WEIGHTS)
    if len(window.levels) not in (1, 3):  # Any other bands give their principal components.
        components = np.linalg.eigh(np.cov(rows))[1].T[::-1][:3]
        basis = np.pad(components, [(0, 3 - len(components)), (0, 0)]).astype(np.float32)
    origin = colours[:, prompt].mean(axis=1)
    colours, wider = (np.tensordot(basis, (each.T - origin).T, 1) for each in (colours, wider))
    contrast = np.median(np.linalg.norm(colours, axis=0)) / 2 + colours.std() / 2 + _MIN_CONTRAST
    return np.arcsinh(colours / contrast), np.arcsinh(wider / contrast)


def _colour_odds(colours: Floats, examples: Floats, is_held: Bools) -> Floats:
    """Return how much commoner each colour is among the held examples than among the others."""
    from scipy import ndimage

    def bins_of(planes: Floats) -> Ints:
        places = ((planes / _HISTOGRAM_RANGE + 1) * _BINS / 2).clip(0, _BINS - 1).astype(np.intp)
        return np.asarray((places[0] * _BINS + places[1]) * _BINS + places[2])

    counts = np.bincount((bins_of(examples) + is_held * _BINS**3).ravel(), minlength=2 * _BINS**3)
    counts = counts.reshape(2, _BINS, _BINS, _BINS).astype(np.float32)
    for axis in (1, 2, 3):
        counts = ndimage.correlate1d(counts, [0.2, 0.6, 0.2], axis, mode="nearest")
    shares = counts.reshape(2, -1) / (counts.sum(axis=(1, 2, 3))[:, None] + TINY)
    others, held = np.log(shares + _MIN_BIN_SHARE)
    return np.asarray((held - others)[bins_of(colours)] / 2)


def _geodesic(steps: list[Floats], *sources: Bools) -> list[Floats]:
    """Return the logarithm of the geodesic distance from each set of cells."""
    shape = sources[0].shape
    order, neighbours, starts = _grid_graph(shape)
    costs = np.concatenate([step.ravel() for step in steps]).astype(np.float64) ** 1.5 + _STEP_COST
    graph = sparse.csr_array((costs[order], neighbours, starts))
    distances = []
    for cells in sources:
        found = np.full(cells.size, np.inf)
        if cells.any():
            found = csgraph.dijkstra(graph, indices=np.flatnonzero(cells), min_only=True)
        distances.append(np.log(np.minimum(found, _MAX_GEODESIC) + 0.1).reshape(shape))
    return distances


@cache
def _grid_graph(shape: tuple[int, ...]) -> tuple[Ints, Ints, Ints]:
    """Return the rows of a sparse matrix of adjacent cells. Each entry is its border's number."""
    cells = np.arange(np.prod(shape)).reshape(shape)
    first, second = (
        np.concatenate([np.delete(cells, end, axis).ravel() for axis in range(len(shape))])
        for end in (-1, 0)
    )
    borders = np.tile(np.arange(1, len(first) + 1), 2)
    ends = np.append(first, second).astype(np.int32), np.append(second, first).astype(np.int32)
    graph = sparse.csr_array((borders, ends))
    return graph.data - 1, graph.indices, graph.indptr
