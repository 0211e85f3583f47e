"""Take the old background's colour out of soft edges, by blur fusion (Forte and Pitie 2021)."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Floats
from segtool.core.resample import shape_within, shrink
from segtool.core.threads import in_parallel, strips
from segtool.features.filters import interpolated
from segtool.matting.alpha import WORKING_PIXELS

_SIDES = (81, 21, 5)  # Of the squares that are averaged, in working pixels, one round each.
# Pixels are weighed by their opacity to this power. The last round's means count this much.
_PURITY_POWER = 4
_PREVIOUS_WEIGHT = 1e-4


def foreground_of(rgb: Array, alpha: Array) -> Array:
    """Return RGBA in which each pixel has the object's own colour. Clear ones are black."""
    shape = shape_within(alpha.shape, WORKING_PIXELS // 4)
    image = shrink(np.moveaxis(rgb, -1, 0), shape)
    opacity = shrink(alpha[None], shape) / 255
    shares = np.array([opacity, 1 - opacity])
    layers = np.array([image, image])
    means = layers.mean(axis=(2, 3), keepdims=True)
    for side in _SIDES:
        # Nearly pure pixels say the most. Where there are none, the last round stands.
        weights = shares**_PURITY_POWER
        sums, counts = (
            ndimage.uniform_filter(values, side, axes=(2, 3))
            for values in (weights * layers, weights)
        )
        means = (sums + _PREVIOUS_WEIGHT * means) / (counts + _PREVIOUS_WEIGHT)
        layers = _fitted(image, means, shares)
    picture = np.empty((*alpha.shape, 4), np.uint8)
    scale = np.divide(shape, alpha.shape)

    def fill(rows: slice) -> None:
        picture[rows] = np.dstack([rgb[rows] * (alpha[rows, :, None] > 0), alpha[rows]])
        y, x = np.nonzero((alpha[rows] > 0) & (alpha[rows] < 255))
        y += rows.start
        local_means = interpolated(
            means.reshape(6, *shape), (y + 0.5) * scale[0], (x + 0.5) * scale[1]
        )
        share = alpha[y, x][None] / np.float32(255)
        foreground = _fitted(
            rgb[y, x].T, local_means.reshape(2, 3, -1), np.array([share, 1 - share])
        )
        picture[y, x, :3] = np.rint(foreground[0].T)

    in_parallel(fill, strips(alpha.shape))
    return picture


def _fitted(image: Array, layers: Floats, shares: Floats) -> Floats:
    """Move a foreground and a background as little as it takes for their mix to be the image."""
    missing = image - (shares * layers).sum(axis=0)
    return np.asarray(np.clip(layers + shares / (shares**2).sum(axis=0) * missing, 0, 255))
