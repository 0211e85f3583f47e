"""Pictures of a result: overlays and cut-outs."""

import numpy as np

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.resample import box_blur
from segtool.core.threads import in_parallel, strips
from segtool.segmenter.prediction import Prediction

_HALO = 4  # Rows beside a strip that its cut-out edge depends on.


def overlay_of(image: Image, found: Prediction) -> Array:
    """Return the image with the object or each class tinted, borders drawn and scribbles on top."""
    rgb, labels, scribbles = image.rgb, found.labels, found.scribbles
    classes, colours = found.classes, found.classes.colours()
    tinted = classes.objects() | (classes.foreground is None and not classes.palette)
    tints = np.where(tinted[:, None], colours * 0.4, 0).astype(np.uint8)
    picture = np.empty((*labels.shape, 3), np.uint8)
    reach = max(labels.shape) // 1000 + 1

    def paint(rows: slice) -> None:
        block, marked = labels[rows], scribbles[rows]
        shown = (rgb[rows] * np.uint16(154) >> 8).astype(np.uint8) + tints.take(block, axis=0)
        below = labels[np.minimum(np.arange(rows.start, rows.stop) + reach, len(labels) - 1)]
        border = block != below
        border[:, :-reach] |= block[:, reach:] != block[:, :-reach]
        shown[border] = 255
        shown[marked > 0] = colours[marked[marked > 0] - 1]
        picture[rows] = shown

    in_parallel(paint, strips(labels.shape))
    return picture


def cutout_of(image: Image, found: Prediction) -> Array:
    """Return RGBA with an anti-aliased edge, coloured from inside so that no fringe shows."""
    rgb, mask = image.rgb, found.classes.objects()[found.labels]
    mask = mask if image.valid is None else mask & image.valid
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
        if image.alpha is not None:
            block[..., 3] = block[..., 3] * image.alpha[wide].astype(np.uint16) // 255
        picture[rows] = block[own]

    in_parallel(cut, strips(mask.shape))
    return picture
