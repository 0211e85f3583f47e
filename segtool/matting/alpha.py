"""Find alpha in a band around a mask's edge, whose width follows the image."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.resample import resize_ids, resize_plane, shape_within, shrink
from segtool.core.threads import in_parallel, strips
from segtool.matting.closed_form import solved_alpha

WORKING_PIXELS = 600_000  # Widths below are in pixels of this size.
# How far the band reaches to each side of a hard edge, and of the softest.
_NARROW = 2
_WIDEST = 50
# The softness of a hard edge, and the pixels that more of it adds.
_HARD = 0.3
_WIDENING = 160
_HAZE = 0.04  # Closed-form matting leaves about so much in what is really clear or solid.
_LIGHT = np.linspace(0, 1, 256, dtype=np.float32) ** 1.4  # Part of the way to linear light.
_EPSILON = 1e-6  # The regulariser of closed-form matting: a variance of colour that is noise.
# A smaller image, in pixels a side, has no room for a band at half its size.
_MIN_SIDE = 6
# An edge's softness is averaged by a Gaussian of this width in pixels, cut off at so many widths.
_SOFTNESS_SIGMA = 6
_SOFTNESS_REACH = 2.5
# At half the size, a pixel is unknown from this share of soft pixels.
_SOFT_SHARE = 0.2
# The side of the square around the band in which alpha is fitted to colour, to cover its filters.
_FITTED_SIDE = 5


def alpha_of(rgb: Array, mask: Bools, scribbled: Bools) -> Array:
    """Return (H, W) uint8 alpha. Scribbled pixels stay as the mask has them."""
    shape = shape_within(mask.shape, WORKING_PIXELS)
    if min(shape) < _MIN_SIDE or mask.all() or not mask.any():
        return mask * np.uint8(255)
    colours = _LIGHT[np.uint8(shrink(np.moveaxis(rgb, -1, 0), shape))]
    (cover,) = shrink(mask[None], shape)
    free = ~resize_ids(scribbled, shape)
    small, is_soft, band = _working_alpha(colours, cover, free)
    lift = None if shape == mask.shape else _Lift(colours, small, band)
    alpha = np.empty(mask.shape, np.uint8)
    reach = 2 * round(mask.shape[0] / shape[0]) + 1

    def fill(rows: slice) -> None:
        block = small[rows]
        if lift is not None:
            wide = slice(max(rows.start - reach, 0), rows.stop + reach)
            beside = ndimage.maximum_filter(mask[wide], reach) != ndimage.minimum_filter(
                mask[wide], reach
            )
            unknown = beside[rows.start - wide.start :][: rows.stop - rows.start]
            unknown |= resize_plane(is_soft * np.uint8(255), mask.shape, rows) > 127
            block = np.where(
                unknown, lift(np.moveaxis(_LIGHT[rgb[rows]], -1, 0), mask.shape, rows), mask[rows]
            )
        block = np.where(scribbled[rows], mask[rows], (block - _HAZE) / (1 - 2 * _HAZE))
        alpha[rows] = np.rint(255 * block.clip(0, 1))

    in_parallel(fill, strips(mask.shape))
    return alpha


def _working_alpha(colours: Floats, cover: Floats, free: Bools) -> tuple[Floats, Bools, Bools]:
    """Solve a narrow band, and where that comes out soft, a wide one at half the size.

    Return alpha, where the band is wide, and the whole band.
    """
    inside = cover > 0.5
    edge = ndimage.maximum_filter(inside, 3) != ndimage.minimum_filter(inside, 3)
    if not edge.any():
        return cover, edge, edge
    gaps, nearest = ndimage.distance_transform_edt(~edge, return_indices=True)
    narrow = (gaps < _NARROW) & free
    alpha = solved_alpha(colours, inside, narrow, _EPSILON)
    fractions = np.array([narrow * 4 * alpha * (1 - alpha), narrow], np.float32)
    soft, seen = ndimage.gaussian_filter(
        fractions, _SOFTNESS_SIGMA, truncate=_SOFTNESS_REACH, axes=(1, 2)
    )
    widths = np.minimum(_WIDENING * (soft / (seen + TINY) - _HARD), _WIDEST)[tuple(nearest)]
    is_soft = (gaps < widths) & (widths > _NARROW + 1) & free
    if is_soft.any():
        half = cover.shape[0] // 2, cover.shape[1] // 2
        coarse = shrink(colours, half)
        (start, share) = shrink(np.array([alpha, is_soft]), half)
        wide = solved_alpha(coarse, start, share > _SOFT_SHARE, _EPSILON)
        lifted = _Lift(coarse, wide, share > 0)(colours, cover.shape, slice(0, len(cover)))
        alpha = np.where(is_soft, lifted, alpha)
    return alpha, is_soft, narrow | is_soft


class _Lift:
    """Carry alpha to a finer size: it is locally a linear function of colour, at any size."""

    def __init__(self, colours: Floats, alpha: Floats, band: Bools) -> None:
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
        slopes = np.linalg.solve(seen.mT @ seen + 9 * _EPSILON * np.eye(3), seen.mT @ values)
        planes = np.concatenate([np.zeros_like(colours), alpha[None]])
        planes[:3, y, x] = slopes[..., 0].T
        planes[3, y, x] = (values.mean(axis=1) - (means @ slopes)[:, 0])[:, 0]
        self._planes = ndimage.uniform_filter(planes, 3, axes=(1, 2))

    def __call__(self, colours: Floats, shape: tuple[int, ...], rows: slice) -> Floats:
        *slopes, offset = (resize_plane(plane, shape, rows) for plane in self._planes)
        return np.asarray(np.clip(sum(map(np.multiply, slopes, colours), offset), 0, 1))
