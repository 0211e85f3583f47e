"""Take the background's hue out of an object's rim.

Fur lets a little of the background through, and JPEG smears hues over a few pixels. Neither shows
in alpha, so a horse on grass would keep a green line.
"""

import numpy as np

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.resample import box_blur, resize_ids, shape_within, under
from segtool.core.threads import in_parallel, strips
from segtool.matting.plain import with_halo

_RIM = 3  # Pixels.
# Each side's hue is a mean within this reach, in an image of so many pixels.
_REACH = 6
_WORKING_PIXELS = 250_000
_MIN_SATURATION = 8  # In levels. A greyer background has no hue to spill.


def remove_spill(picture: Array, rgb: Array, mask: Bools) -> None:
    """Leave an RGBA cut-out's rim no more of the background's hue than the object has beside it."""
    shape = shape_within(mask.shape, _WORKING_PIXELS)
    hues = _hues_of(np.moveaxis(resize_ids(rgb, shape), -1, 0))
    small_mask = resize_ids(mask, shape)
    outside = _means_nearby(hues, ~small_mask)
    saturation = np.linalg.norm(outside, axis=0)
    direction = outside / (saturation + TINY) * (saturation > _MIN_SATURATION)
    is_deep = ~_near(~small_mask, _RIM)
    own = (_means_nearby(hues, is_deep) * direction).sum(axis=0).clip(0)
    direction *= _near(is_deep, _REACH)  # A thin limb is all rim, and does not show its own hue.

    def clean(rows: slice) -> None:
        padded, inner = with_halo(rows, _RIM)
        alpha = picture[rows, :, 3]
        y, x = np.nonzero((_near(~mask[padded], _RIM)[inner] | (alpha < 255)) & (alpha > 0))
        y += rows.start
        pixels = y * mask.shape[1] + x
        *towards, allowed, most = (
            under(plane, pixels, mask.shape) for plane in (*direction, own, saturation)
        )
        colours = picture[y, x, :3].T
        excess = ((_hues_of(colours) * towards).sum(axis=0) - allowed).clip(0, most)
        picture[y, x, :3] = np.rint(colours - excess * towards).clip(0, 255).T

    in_parallel(clean, strips(mask.shape))


def _hues_of(colours: Array) -> Floats:
    """Return what is left of (3, ...) colours without their brightness."""
    return np.asarray(colours - colours.mean(axis=0, dtype=np.float32))


def _near(pixels: Bools, reach: int) -> Bools:
    return box_blur(pixels.astype(np.float32), reach) > 0


def _means_nearby(hues: Floats, pixels: Bools) -> Floats:
    return box_blur(hues * pixels, _REACH) / (box_blur(pixels.astype(np.float32), _REACH) + TINY)
