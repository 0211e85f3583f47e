"""Move the borders of compact objects onto the image's own edges.

Strokes never reach a border, so a classifier guesses where it lies. Here, each small window fits
the classes' probabilities as linear in its own colours, which puts a border half-way between the
colours on its two sides. That is the fast guided filter (He and Sun 2015), repeated as in a mean
field.
"""

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.resample import box_blur
from segtool.core.scores import softmax
from segtool.features.filters import planes_of

# The fits are made on cells of this side in pixels, in windows of this radius in cells.
_CELL = 4
_WINDOW = 2
_ROUNDS = 3
# In pixels. A round reaches over two windows, and over a cell more to interpolate.
SNAP_REACH = _ROUNDS * (2 * _WINDOW + 2) * _CELL
# The fit's share of a score. The rest stays the classifier's, or small objects would melt away.
_FIT_SHARE = 0.7
# The log-odds that a lead of 1 in the scores stands for.
_SHARPNESS = 6
# Colours that differ by less than this share of the smoothing's edge are one colour.
_NOISE_SHARE = 0.3
# More bands are averaged into so many, since the cost grows with their square.
_MAX_GUIDES = 3


def snapped(scores: Floats, pixels: Array, edge: float) -> Floats:
    """Return (classes, h, w) scores whose borders follow the edges of (h, w, bands) pixels."""
    bands = planes_of(pixels)
    groups = np.array_split(bands, min(len(bands), _MAX_GUIDES))
    guided = _GuidedFilter(np.array([group.mean(axis=0) for group in groups]), _NOISE_SHARE * edge)
    result = scores
    for _ in range(_ROUNDS):
        probabilities = softmax(_SHARPNESS * result)
        fits = np.array([guided(plane) for plane in probabilities[1:]])
        first_fit = 1 - fits.sum(axis=0)  # The filter is linear, so the fits sum to 1 too.
        result = _FIT_SHARE * np.array([first_fit, *fits]) + (1 - _FIT_SHARE) * scores
    return result


class _GuidedFilter:
    """The filter for one (guides, h, w) image."""

    def __init__(self, guides: Floats, noise: float) -> None:
        self._guides = guides
        self._means = _window_means(guides)
        products = np.array([_window_means(guide * guides) for guide in guides])
        covariances = products - self._means[:, None] * self._means
        # Rounding in float32 must not make a flat window's covariance singular.
        ridge = noise**2 + 8 * np.finfo(np.float32).eps * np.trace(products)
        covariances += ridge * np.eye(len(guides), dtype=np.float32)[..., None, None]
        self._inverses = np.linalg.inv(covariances.T).T

    def __call__(self, plane: Floats) -> Floats:
        mean = _window_means(plane)
        covariances = _window_means(plane * self._guides) - mean * self._means
        slopes = (self._inverses * covariances).sum(axis=1)
        fit = _at_pixels(mean - (slopes * self._means).sum(axis=0), plane.shape)
        for slope, guide in zip(slopes, self._guides, strict=True):
            fit = fit + _at_pixels(slope, plane.shape) * guide
        return fit


def _window_means(planes: Floats) -> Floats:
    """Return the mean of the last two axes in the window around each cell."""
    margins = [(0, 0)] * (planes.ndim - 2) + [(0, -side % _CELL) for side in planes.shape[-2:]]
    planes = np.pad(planes, margins, mode="edge")
    rows = np.asarray(sum(planes[..., start::_CELL, :] for start in range(_CELL)))
    cells = np.asarray(sum(rows[..., start::_CELL] for start in range(_CELL)))
    return box_blur(cells / _CELL**2, _WINDOW)


def _at_pixels(cells: Floats, shape: tuple[int, ...]) -> Floats:
    """Return each pixel's mean over the windows that hold it."""
    wide = _enlarged_rows(box_blur(cells, _WINDOW).T).T
    return _enlarged_rows(np.ascontiguousarray(wide))[: shape[0], : shape[1]]


def _enlarged_rows(cells: Floats) -> Floats:
    """Interpolate _CELL rows for each one. For this fixed ratio, it is quicker than Pillow."""
    padded = np.vstack([cells[:1], cells, cells[-1:]])
    shares = ((np.arange(_CELL, dtype=np.float32) + 0.5) / _CELL)[:, None]
    between = padded[:-1, None] + shares * np.diff(padded, axis=0)[:, None]
    return np.asarray(between.reshape(-1, cells.shape[1])[_CELL // 2 : -_CELL // 2])
