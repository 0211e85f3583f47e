"""Carry alpha to a finer size: it is locally a linear function of colour, at any size."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Bools, Floats
from segtool.core.resample import resize_plane

# The side of the square around the band in which alpha is fitted to colour, to cover its filters.
_FITTED_SIDE = 5


class Lift:
    """The local fits of alpha to (3, H, W) colours. Call it with finer colours."""

    def __init__(self, colours: Floats, alpha: Floats, band: Bools, epsilon: float) -> None:
        y, x = np.nonzero(ndimage.maximum_filter(band, _FITTED_SIDE))
        down, across = np.indices((3, 3)).reshape(2, -1) - 1
        at = (
            (y[:, None] + down).clip(0, len(band) - 1),
            (x[:, None] + across).clip(0, band.shape[1] - 1),
        )
        seen = np.moveaxis(colours[:, *at], 0, -1).astype(np.float64)
        values = alpha[at][..., None]
        means = seen.mean(axis=1, keepdims=True)
        seen -= means
        slopes = np.linalg.solve(seen.mT @ seen + 9 * epsilon * np.eye(3), seen.mT @ values)
        planes = np.concatenate([np.zeros_like(colours), alpha[None]])
        planes[:3, y, x] = slopes[..., 0].T
        planes[3, y, x] = (values.mean(axis=1) - (means @ slopes)[:, 0])[:, 0]
        self._planes = ndimage.uniform_filter(planes, 3, axes=(1, 2))

    def __call__(self, colours: Floats, shape: tuple[int, ...], rows: slice) -> Floats:
        *slopes, offset = (resize_plane(plane, shape, rows) for plane in self._planes)
        return np.asarray(np.clip(sum(map(np.multiply, slopes, colours), offset), 0, 1))
