"""Spend all the superpixels on the part of an image that matters."""

import math
from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.prompts import Box
from segtool.core.resample import frame_of, pooled, span_of
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Window
from segtool.refine.small_things import small_thing_around

# The margin on each side of the objects, as a share of their size. A volume's costs far more.
_MARGIN = 0.25
_VOLUME_MARGIN = 0.2
# In pixels. A smaller window shows too little of the background.
_MIN_SIDE = 64
# A thing that was found by a click alone gets a wider one, since it may be a part of more.
_CLICK_MARGIN = 1.0
# A larger window gains too little: as a share of the image and, for SAM, of its longer side.
_MAX_SHARE = 0.8
_MAX_SIDE_WITH_SAM = 0.2
# Objects are located on a grid of at most so many cells a side.
_GRID_SIDE = 1000


def window_on_outline(context: Context) -> Window:
    """Return the window around a box or a rough mask, or else the whole image."""
    prompts = context.initial
    is_object = prompts.classes.objects()
    surrounding = int(is_object.argmin())
    bounds = None
    if prompts.box is not None and not is_object.all():
        bounds = np.array(prompts.box)
    elif prompts.rough is not None and (~is_object).sum() == 1:  # Or the rest is not all one class.
        bounds = bounds_of_objects(prompts.rough != surrounding, surrounding, context)
    return Window(box_around(bounds, context.features), surrounding)


def window_on_click(context: Context) -> Window:
    """Return the window around a small thing that was only clicked on, or else the whole image."""
    features = context.features
    prompts = context.initial
    whole = Window(features.whole_box, int(prompts.classes.objects().argmin()))
    if features.image.is_volume or prompts.is_outlined() or not context.lacks_background():
        return whole
    pixels, _ = prompts.some_scribbled(_GRID_SIDE)
    places = np.transpose(np.unravel_index(pixels, features.image.shape))
    corners = small_thing_around(places, features.pyramid) if len(places) else None
    if corners is None:
        return whole
    return replace(whole, box=box_around(bounds_of_points(corners), features, _CLICK_MARGIN))


def window_for_sam(window: Window, features: ImageFeatures) -> Window:
    """Return a window if it is worth encoding anew, or else the whole image."""
    sides = np.diff(np.reshape(window.box, (2, 2)), axis=0)
    if sides.max() < _MAX_SIDE_WITH_SAM * max(features.image.shape):
        return window
    return replace(window, box=features.whole_box)


def window_on_objects(scores: Estimate, context: Context) -> Window:
    """Return the window around the objects of some scores, and their strokes."""
    features = context.features
    labels = first_largest(scores.in_box(features.whole_box, features.working_shape))
    surrounding = frame_class(labels)
    bounds = bounds_of_objects(labels != surrounding, surrounding, context)
    return Window(box_around(bounds, context.features), surrounding)


def frame_class(labels: Array) -> int:
    """Return the class that holds most of the frame."""
    return int(np.bincount(frame_of(labels)).argmax())


def box_around(
    bounds: Array | None, features: ImageFeatures, margin_share: float | None = None
) -> Box:
    """Add a margin to some bounds. Without any, or if that makes most of the image, take it all.

    The corners lie on whole pixels of every level of the pyramid.
    """
    image = features.image
    if bounds is None:
        return features.whole_box
    start, stop = np.split(bounds, 2)
    spacing = image.spacing[::-1]
    size = (stop - start) * spacing
    margin_share = margin_share or (_VOLUME_MARGIN if image.is_volume else _MARGIN)
    margin = np.maximum(margin_share * typical_side(size), (_MIN_SIDE - size) / 2) / spacing
    coarsest_pixel = 1 << len(features.pyramid) - 1
    unit = np.array([coarsest_pixel, coarsest_pixel, 1])[: len(size)]
    start = np.floor((start - margin).clip(0) / unit) * unit
    stop = np.minimum(np.ceil((stop + margin) / unit) * unit, image.shape[::-1])
    if (stop - start).prod() >= _MAX_SHARE * math.prod(image.shape):
        return features.whole_box
    return tuple(np.append(start, stop).astype(int).tolist())


def typical_side(size: Array) -> float:
    """Return the geometric mean of a box's two longest sides."""
    return float(np.sqrt(np.sort(size)[-2:].prod()))


def bounds_of_objects(objects: Bools, surrounding: int, context: Context) -> Array | None:
    """Return the bounds of a map of objects, of any size, and of the initial strokes on objects."""
    shape = context.features.image.shape
    step = max(objects.shape[-2:]) // _GRID_SIDE + 1
    cells = pooled(objects, step)
    corners = []
    if cells.any():
        scale = np.divide(shape, objects.shape) * [1, step, step][-cells.ndim :]
        axes = set(range(cells.ndim))
        held = [np.flatnonzero(cells.any(axis=tuple(axes - {axis}))) for axis in sorted(axes)]
        corners += [[at[0] for at in held] * scale, [at[-1] + 1 for at in held] * scale]
    for pixels, classes in context.initial.scribbled():
        places = np.transpose(np.unravel_index(pixels[classes != surrounding], shape))
        if len(places):
            corners += [places.min(axis=0), places.max(axis=0) + 1]
    return bounds_of_points(np.array(corners)) if corners else None


def bounds_of_cells(cells: Bools, shape: tuple[int, ...]) -> Array | None:
    """Return the bounds, in an image of some shape, of the true cells in a map of any size."""
    span = span_of(cells)
    if span is None:
        return None
    corners = np.array([[side.start for side in span], [side.stop for side in span]])
    return bounds_of_points(corners * np.divide(shape, cells.shape))


def bounds_of_points(points: Array) -> Array:
    """Return a box's corners, from (n, axes) points whose axes are in the order of an array's."""
    return np.append(points.min(axis=0)[::-1], points.max(axis=0)[::-1])
