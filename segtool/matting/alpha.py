"""Find alpha along a mask's edge, and keep it only as far as the image bears it out.

Alpha is solved twice: in a narrow band for a sharp edge, and in a wide one for hair and blur.
Where neither is trusted, the mask stands, as in the plain cut-out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.resample import resize_ids, resize_plane, shape_within, shrink
from segtool.core.threads import in_parallel, strips
from segtool.matting.closed_form import solved_alpha
from segtool.matting.lift import Lift
from segtool.matting.plain import plain_alpha, with_halo
from segtool.matting.trust import Edge, ramp

WORKING_PIXELS = 600_000  # Lengths below are in pixels of this size.
# How far the bands reach to each side. The wide one's is a share of the root of the object's area.
_NARROW_REACH = 2
_WIDE_SHARE = 0.08
# The wide band goes at most this share of the way to the middle of a limb.
_LIMB_SHARE = 0.6
# A pixel is in the middle of a limb if no neighbour is deeper by this much.
_RIDGE_TOLERANCE = 0.3
_SOLID_RANGE = (0.02, 0.98)  # Closed-form matting leaves about so much in what is clear or solid.
_LIGHT = np.linspace(0, 1, 256, dtype=np.float32) ** 1.4  # Part of the way to linear light.
_EPSILON = 1e-6  # The regulariser of closed-form matting: a variance of colour that is noise.
# A smaller image, in pixels a side, has no room for a band at half its size.
_MIN_SIDE = 6
# At half the size, a pixel is unknown from this share of unknown pixels.
_UNKNOWN_SHARE = 0.2


@dataclass(frozen=True)
class _Matte:
    """Alpha, and how far it replaces the mask, from 0 to 1."""

    alpha: Floats
    trust: Floats


def alpha_of(rgb: Array, mask: Bools, scribbled: Bools) -> Array:
    """Return (H, W) uint8 alpha. Scribbled pixels stay as the mask has them."""
    shape = shape_within(mask.shape, WORKING_PIXELS)
    small_rgb = shrink(np.moveaxis(rgb, -1, 0), shape).astype(np.uint8)
    matte = _working_matte(small_rgb, resize_ids(mask, shape), resize_ids(scribbled, shape))
    lift = None
    if shape != mask.shape:
        lift = Lift(_LIGHT[small_rgb], matte.alpha, matte.trust > 0, _EPSILON)
    alpha = np.empty(mask.shape, np.uint8)

    def fill(rows: slice) -> None:
        solved = matte.alpha[rows]
        if lift is not None:
            solved = lift(np.moveaxis(_LIGHT[rgb[rows]], -1, 0), mask.shape, rows)
        padded, inner = with_halo(rows, 1)
        plain = plain_alpha(mask[padded])[inner]
        trust = resize_plane(matte.trust, mask.shape, rows)
        blended = plain + trust * (ramp(solved, _SOLID_RANGE) - plain)
        alpha[rows] = np.rint(255 * np.where(scribbled[rows], mask[rows], blended))

    in_parallel(fill, strips(mask.shape))
    return alpha


def _working_matte(rgb: Array, mask: Bools, scribbled: Bools) -> _Matte:
    """Solve and judge both bands, given (3, H, W) uint8."""
    on_edge = ndimage.maximum_filter(mask, 3) != ndimage.minimum_filter(mask, 3)
    if min(mask.shape) < _MIN_SIDE or not on_edge.any():
        return _Matte(mask.astype(np.float32), np.zeros(mask.shape, np.float32))
    gaps, nearest = ndimage.distance_transform_edt(~on_edge, return_indices=True)
    reach = max(_WIDE_SHARE * np.sqrt(mask.sum()), 2 * _NARROW_REACH)
    edge = Edge(rgb / np.float32(255), mask, gaps, reach)
    narrow, wide = (band & ~scribbled for band in _bands(edge))

    sharp = solved_alpha(_LIGHT[rgb], mask, narrow, _EPSILON)
    soft = _solved_at_half_size(_LIGHT[rgb], sharp, wide)
    sharp_trust = narrow * edge.sharp_trust(sharp)[*nearest]
    soft_trust = wide * edge.soft_trust(soft)[*nearest]
    trust = soft_trust + (1 - soft_trust) * sharp_trust
    return _Matte(sharp + soft_trust / (trust + TINY) * (soft - sharp), trust)


def _bands(edge: Edge) -> tuple[Bools, Bools]:
    """Return the narrow band and the wide one. Both leave out the middle of each limb and gap."""
    narrow = edge.gaps < _NARROW_REACH
    wide = edge.gaps < edge.reach
    for side in (edge.mask, ~edge.mask):
        depths = edge.gaps * side
        is_ridge = depths >= ndimage.maximum_filter(depths, 3) - _RIDGE_TOLERANCE
        narrow &= ~(is_ridge & (depths > 0))
        wide &= depths <= _LIMB_SHARE * ndimage.maximum_filter(depths, 2 * int(edge.reach) + 1)
    return narrow, narrow | wide


def _solved_at_half_size(colours: Floats, start: Floats, unknown: Bools) -> Floats:
    """A wide band at full size would take many seconds, and gives nearly the same."""
    half = unknown.shape[0] // 2, unknown.shape[1] // 2
    coarse_colours = shrink(colours, half)
    coarse_start, share = shrink(np.array([start, unknown]), half)
    coarse = solved_alpha(coarse_colours, coarse_start, share > _UNKNOWN_SHARE, _EPSILON)
    lift = Lift(coarse_colours, coarse, share > 0, _EPSILON)
    return np.where(unknown, lift(colours, unknown.shape, slice(0, len(unknown))), start)
