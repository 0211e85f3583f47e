"""Spend all the superpixels on the part of an image that matters."""

import math

import numpy as np
import PIL.Image

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import pooled
from segtool.features.cache import ImageFeatures
from segtool.features.superpixels import Superpixels

MOST_OF_IT = 0.8  # Of the image: too large a window to gain from.
_MARGIN = 0.25  # Of the size of what matters, on each side of it.
_LEAST_WINDOW = 64  # Pixels.


def window_for(features: ImageFeatures, prompts: Prompts, most: float = MOST_OF_IT) -> Box | None:
    """Return the part of the image around a small outline, which deserves all the superpixels."""
    objects = prompts.classes.objects()
    if not prompts.is_outlined() or objects.all():
        return None
    if prompts.box is not None:
        box = np.array(prompts.box)
    else:
        step = max(features.image.shape) // 1000 + 1
        shown = objects[prompts.rough] | np.append(False, objects)[prompts.scribbles]
        y, x = np.nonzero(pooled(shown, step))
        box = step * np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
    return window_around(box, features, most)


def window_around(
    box: Array, features: ImageFeatures, most: float = MOST_OF_IT, share: float = _MARGIN
) -> Box | None:
    """Return a box with a margin, unless that is more than a share of the image."""
    sides, axes = features.image.shape[::-1], len(box) // 2
    size, spacing = box[axes:] - box[:axes], features.image.spacing[::-1]
    unit = np.array([1 << len(features.pyramid) - 1] * 2 + [1])[:axes]
    across = np.sqrt(np.sort(size * spacing)[-2:].prod())
    margin = np.maximum(share * across, (_LEAST_WINDOW - size * spacing) / 2) / spacing
    start = (box[:axes] - margin).clip(0) // unit * unit
    stop = np.minimum(-(-(box[axes:] + margin) // unit) * unit, sides)
    window = tuple(np.append(start, stop).astype(int).tolist())
    return window if (stop - start).prod() < most * math.prod(sides) else None


def surrounding_of(superpixels: Superpixels, labels: Ints) -> int:
    """Return the class that holds most of the frame."""
    return int(np.bincount(labels, superpixels.frame[0]).argmax())


def window_on(
    features: ImageFeatures, labels: Ints, counts: Floats, margin: float = _MARGIN
) -> Box | None:
    """Return the part around all but the class that holds the frame, and their scribbles."""
    superpixels = features.superpixels()
    surrounding = surrounding_of(superpixels, labels)
    inside = (labels != surrounding) | (counts.sum(axis=0) > counts[surrounding])
    places = np.array(np.nonzero(inside[superpixels.ids]))[::-1]
    if not places.size:
        return None
    box = np.append(places.min(axis=1), places.max(axis=1) + 1)
    return window_around(box / features.working_scale, features, share=margin)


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
