"""Classes that are made of lines, such as vessels, membranes and cracks.

Strokes cannot show that a class is one, since they keep to its widest parts. Its masks do.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Bools, Floats

# Scores are averaged over so many pixels each way, in the best of so many directions.
_HALF_LENGTH = 5
_DIRECTIONS = 8
# Filters blur a line, so its scores are too wide, and too low if it is faint. An unsharp mask of
# this sigma and radius, in pixels, adds so many times their lead over their surroundings.
_UNSHARP_SIGMA = 3
_UNSHARP_RADIUS = 9
_UNSHARP_AMOUNT = 2
LINE_REACH = _HALF_LENGTH + _UNSHARP_RADIUS
# A part is a line if it is narrower than the window of snapping, in pixels, which would erase it,
_MAX_WIDTH = 20
# and so many times as long as it is wide. A disc comes to 2, and a chain of five discs to 9.
_MIN_ELONGATION = 15


def is_made_of_lines(masks: Sequence[Bools]) -> bool:
    """Tell whether most of a class's area, in some masks of it, lies in long and narrow parts."""
    in_lines = 0
    for mask in masks:
        parts = ndimage.label(mask, EIGHT_NEIGHBOURS)[0][mask] - 1
        areas = np.bincount(parts)
        depths = ndimage.distance_transform_edt(mask)[mask] - 0.5
        widths = 4 * np.bincount(parts, depths) / areas  # A strip's mean depth is a quarter of it.
        is_line = (widths < _MAX_WIDTH) & (areas > _MIN_ELONGATION * widths**2)
        in_lines += int(areas[is_line].sum())
    return in_lines > sum(map(np.count_nonzero, masks)) / 2


def line_scores(scores: Floats) -> Floats:
    """Return a class's scores, smoothed along its lines and sharpened across them."""
    smoothed = smoothed_along_lines(scores)
    surroundings = ndimage.gaussian_filter(smoothed, _UNSHARP_SIGMA, radius=_UNSHARP_RADIUS)
    return np.asarray(smoothed + _UNSHARP_AMOUNT * (smoothed - surroundings))


def smoothed_along_lines(scores: Floats) -> Floats:
    """Return each pixel's highest mean along a short line through it. It mends gaps in lines."""
    height, width = scores.shape
    padded = np.pad(scores, _HALF_LENGTH, mode="edge")
    steps = np.arange(-_HALF_LENGTH, _HALF_LENGTH + 1)
    highest = np.full_like(scores, -np.inf)
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        offsets = np.rint(np.outer(steps, [np.sin(angle), np.cos(angle)])).astype(int)
        total = np.zeros_like(scores)
        for top, left in offsets + _HALF_LENGTH:
            total += padded[top : top + height, left : left + width]
        np.maximum(highest, total, out=highest)
    return highest / len(steps)
