"""The cut-out without a matte: the mask, anti-aliased."""

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.resample import box_blur
from segtool.core.threads import in_parallel, strips

_HALO = 4  # Rows beside a strip that its edge depends on.
# A pixel has this opacity for being in the mask, and the rest from its neighbours. So it stays on
# its own side of a half, and thin parts survive.
_OWN_OPACITY = 0.55
# Outside the mask, opacity is this many times the neighbours' share, up to just under a half.
_FRINGE_OPACITY = 200 / 255
_MAX_FRINGE_SHARE = 0.6
# An edge pixel takes its colour from those this near, by their cover to this power.
_COLOUR_REACH = 2
_COVER_POWER = 16


def plain_alpha(mask: Bools) -> Floats:
    """Return opacity from 0 to 1."""
    cover = box_blur(mask.astype(np.float32), 1)
    inside = _OWN_OPACITY + (1 - _OWN_OPACITY) * cover
    return np.where(mask, inside, _FRINGE_OPACITY * cover.clip(0, _MAX_FRINGE_SHARE))


def plain_cutout(rgb: Array, mask: Bools) -> Array:
    """Return RGBA whose edge is coloured from inside, so that no fringe shows."""
    picture = np.zeros((*mask.shape, 4), np.uint8)

    def cut(rows: slice) -> None:
        padded, inner = with_halo(rows, _HALO)
        alpha = np.rint(255 * plain_alpha(mask[padded])).astype(np.uint8)
        picture[rows] = np.dstack([_without_fringe(rgb[padded], mask[padded]), alpha])[inner]

    in_parallel(cut, strips(mask.shape))
    return picture


def with_halo(rows: slice, halo: int) -> tuple[slice, slice]:
    """Return the rows with some more on each side, and where the given ones lie in those."""
    top = max(rows.start - halo, 0)
    return slice(top, rows.stop + halo), slice(rows.start - top, rows.stop - top)


def _without_fringe(rgb: Array, mask: Bools) -> Array:
    cover = box_blur(mask.astype(np.float32), 1)
    y, x = np.nonzero((cover > 0) & (cover < 1))
    total = np.zeros((len(y), 3))
    weights = np.zeros((len(y), 1))
    for down, across in np.array(list(np.ndindex((2 * _COLOUR_REACH + 1,) * 2))) - _COLOUR_REACH:
        at = (y + down).clip(0, len(mask) - 1), (x + across).clip(0, mask.shape[1] - 1)
        weight = (mask[at] * cover[at] ** _COVER_POWER / (1 + down**2 + across**2))[:, None]
        total += weight * rgb[at]
        weights += weight
    colours: Array = rgb * mask[..., None]
    colours[y, x] = np.rint(total / weights)
    return colours
