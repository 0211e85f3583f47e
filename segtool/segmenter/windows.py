"""Spend all the superpixels on the part of an image that matters."""

import numpy as np
import PIL.Image

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import pooled
from segtool.features.cache import ImageFeatures

MOST_OF_IT = 0.8  # Of the image: too large a window to gain from.
_MARGIN = 0.25  # Of the size of what matters, on each side of it.
_LEAST_WINDOW = 64  # Pixels.


def window_for(features: ImageFeatures, prompts: Prompts, most: float = MOST_OF_IT) -> Box | None:
    """Return the part of the image around a small outline, which deserves all the superpixels."""
    (height, width), objects = features.image.shape, prompts.classes.objects()
    if not prompts.is_outlined() or objects.all():
        return None
    if prompts.box is not None:
        box = np.array(prompts.box)
    else:
        step = max(height, width) // 1000 + 1
        shown = objects[prompts.rough] | np.append(False, objects)[prompts.scribbles]
        y, x = np.nonzero(pooled(shown, step))
        box = step * np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
    return window_around(box, features, most)


def window_around(box: Array, features: ImageFeatures, most: float = MOST_OF_IT) -> Box | None:
    """Return a box with a margin, unless that is more than a share of the image."""
    height, width = features.image.shape
    size, unit = box[2:] - box[:2], 1 << len(features.pyramid) - 1
    margin = np.maximum(_MARGIN * np.sqrt(size.prod()), (_LEAST_WINDOW - size) / 2)
    left, top = ((box[:2] - margin).clip(0) // unit * unit).astype(int).tolist()
    right, bottom = (
        np.minimum(-(-(box[2:] + margin) // unit) * unit, (width, height)).astype(int).tolist()
    )
    return (
        (left, top, right, bottom)
        if (right - left) * (bottom - top) < most * height * width
        else None
    )


def window_on(features: ImageFeatures, labels: Ints, counts: Floats) -> Box | None:
    """Return the part around all but the class that holds the frame, and their scribbles."""
    superpixels = features.superpixels()
    surrounding = np.bincount(labels, superpixels.frame[0]).argmax()
    inside = (labels != surrounding) | (counts.sum(axis=0) > counts[surrounding])
    y, x = np.nonzero(inside[superpixels.ids])
    if not len(y):
        return None
    box = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
    return window_around(box / features.working_scale, features)


def carried(values: Array, features: ImageFeatures, window: Box) -> Floats:
    """Return (rows, n) values of the image's superpixels, for those of a window."""
    part, ids = features.part(window).superpixels(), features.superpixels().ids
    box = features.working_scale * window
    planes = (PIL.Image.fromarray(row.astype(np.float32)[ids]) for row in values)
    size, how = part.ids.shape[::-1], PIL.Image.Resampling.BILINEAR
    return part.means(
        np.array(
            [plane.resize(size, how, np.minimum(box, plane.size * 2).tolist()) for plane in planes]
        )
    )
