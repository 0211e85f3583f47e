"""Pictures of a result: overlays and cut-outs."""

import colorsys

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.resample import box_blur
from segtool.core.threads import in_parallel, strips

_FIRST_COLOURS = [
    (0, 0, 0),
    (0, 200, 80),
    (235, 45, 45),
    (40, 110, 255),
    (255, 205, 0),
    (200, 60, 230),
    (0, 210, 220),
    (255, 130, 20),
]
# Past the first few, hues a golden angle apart keep neighbouring ids distinct.
_LATER_COLOURS = [
    colorsys.hsv_to_rgb(k * 0.618 % 1, 0.45 + 0.25 * (k % 3), 255 - 50 * (k // 3 % 3))
    for k in range(len(_FIRST_COLOURS), 256)
]
PALETTE = np.array(_FIRST_COLOURS + _LATER_COLOURS).astype(np.uint8)  # The colour of each id.
_HALO = 4  # Rows beside a strip that its cut-out edge depends on.


def overlay(rgb: Array, labels: Array, marks: Array, colours: Array, tinted: Bools) -> Array:
    """Return the photo with classes tinted (or else dimmed), borders drawn and strokes on top."""
    tints = np.where(tinted[:, None], colours * 0.4, 0).astype(np.uint8)
    picture = np.empty((*labels.shape, 3), np.uint8)
    reach = max(labels.shape) // 1000 + 1

    def paint(rows: slice) -> None:
        block, marked = labels[rows], marks[rows]
        shown = (rgb[rows] * np.uint16(154) >> 8).astype(np.uint8) + tints.take(block, axis=0)
        below = labels[np.minimum(np.arange(rows.start, rows.stop) + reach, len(labels) - 1)]
        border = block != below
        border[:, :-reach] |= block[:, reach:] != block[:, :-reach]
        shown[border] = 255
        shown[marked > 0] = colours[marked[marked > 0] - 1]
        picture[rows] = shown

    in_parallel(paint, strips(labels.shape))
    return picture


def cutout(rgb: Array, mask: Bools) -> Array:
    """Return RGBA with an anti-aliased edge, coloured from inside so that no fringe shows."""
    picture = np.zeros((*mask.shape, 4), np.uint8)

    def cut(rows: slice) -> None:
        top = max(rows.start - _HALO, 0)
        wide, own = slice(top, rows.stop + _HALO), slice(rows.start - top, rows.stop - top)
        inside = mask[wide].astype(np.float32)
        cover = box_blur(inside, 1)
        # A pixel stays on its own side of half opacity, so thin parts survive.
        alpha = np.rint(255 * (0.55 * inside + 0.45 * cover))
        alpha = np.where(cover > 0, np.where(mask[wide], alpha, 200 * cover.clip(0, 0.6)), 0)
        block = np.dstack([rgb[wide] * mask[wide, :, None], alpha.astype(np.uint8)])
        y, x = np.nonzero((cover > 0) & (cover < 1))
        total, weights = np.zeros((len(y), 3)), np.zeros((len(y), 1))
        for down, across in np.ndindex(5, 5):
            at = (y + down - 2).clip(0, len(cover) - 1), (x + across - 2).clip(0, mask.shape[1] - 1)
            weight = (inside[at] * cover[at] ** 16 / (1 + (down - 2) ** 2 + (across - 2) ** 2))[
                :, None
            ]
            total += weight * rgb[wide][at]
            weights += weight
        block[y, x, :3] = np.rint(total / weights)
        picture[rows] = block[own]

    in_parallel(cut, strips(mask.shape))
    return picture
