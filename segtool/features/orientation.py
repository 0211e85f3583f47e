"""Find a standard orientation from the image alone.

Superpixels differ with the direction in which an image is scanned. In a standard orientation, a
turned photo gives the same mask, and so does a volume in whatever order a file stores its axes.
"""

import numpy as np

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.orientation import QUARTER_TURNS, Orientation
from segtool.core.resample import on_grid

# Brightness is sampled on a grid of about so many places a side.
_IMAGE_GRID = 200
_VOLUME_GRID = 32
# Files state a voxel's size to about this many digits, and differences beyond them are rounding.
_SPACING_DECIMALS = 3


def standard_orientation(image: Image) -> Orientation:
    """Bring the brightest half to the start, and a volume's slices to its first axis."""
    if image.is_volume:
        return _of_volume(image)
    grey = _sampled_brightness(image, _IMAGE_GRID)
    return max(QUARTER_TURNS, key=lambda each: _mean_of_first_half(each.turn(grey)))


def _of_volume(image: Image) -> Orientation:
    grey = _sampled_brightness(image, _VOLUME_GRID)
    slopes = []
    for axis in range(3):
        slices = grey.swapaxes(0, axis)
        slopes.append(_mean_of_first_half(slices) - _mean_of_first_half(slices[::-1]))
    spacing = np.round(image.spacing / image.spacing.max(), _SPACING_DECIMALS)

    def rank(axis: int) -> tuple[float, ...]:
        """Slices are thicker than pixels or else, as they are often square, the odd side out."""
        side = image.shape[axis]
        return -spacing[axis], image.shape.count(side), side, -abs(slopes[axis])

    axes = tuple(sorted(range(3), key=rank))
    return Orientation(axes, tuple(slopes[axis] < 0 for axis in axes))


def _mean_of_first_half(grey: Array) -> float:
    return float(grey[: (len(grey) + 1) // 2].mean())


def _sampled_brightness(image: Image, grid: int) -> Array:
    places = [_symmetric_samples(side, grid) for side in image.shape]
    alpha = None if image.alpha is None else on_grid(image.alpha, places)
    flattened = Image(on_grid(image.pixels, places), alpha=alpha).flattened()
    return np.asarray(np.einsum("...i->...", flattened, dtype=np.float64))


def _symmetric_samples(side: int, grid: int) -> Array:
    """Return positions along a side that are the same from either end."""
    positions = np.arange(0, side, side // grid + 1)
    return np.union1d(positions, side - 1 - positions)
