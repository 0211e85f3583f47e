"""Spend all the superpixels on the part of an image that matters, and put the result back."""

import math

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prediction import Prediction
from segtool.core.prompts import Box, slices_of, with_scribbles
from segtool.core.resample import pooled
from segtool.interactive.context import Context, Window
from segtool.interactive.estimate import Estimate

# The margin on each side of the objects, as a share of their size. A volume's costs far more.
_MARGIN = 0.25
_VOLUME_MARGIN = 0.12
# In pixels. A smaller window shows too little of the background.
_MIN_SIDE = 64
# As shares of the image: a larger window gains too little. SAM must encode a window anew.
_MAX_SHARE = 0.8
_MAX_SHARE_WITH_SAM = 0.02
# Objects are located on a grid of at most so many cells a side.
_GRID_SIDE = 1000


def region_of_interest(context: Context) -> Window:
    """Return the window around a box or a rough mask, or else the whole image."""
    prompts = context.prompts
    is_object = prompts.classes.objects()
    surrounding = int(is_object.argmin())
    bounds = None
    if prompts.box is not None and not is_object.all():
        bounds = np.array(prompts.box)
    elif prompts.rough is not None and (~is_object).sum() == 1:  # Or the rest is not all one class.
        bounds = _bounds_of_objects(is_object[prompts.rough], surrounding, context)
    max_share = None if context.settings.pretrained is None else _MAX_SHARE_WITH_SAM
    return Window(box_around(bounds, context, max_share), surrounding)


def window_on_objects(estimate: Estimate, context: Context) -> Window:
    """Return the window around an estimate's objects and their strokes."""
    superpixels = context.features.superpixels()
    labels = estimate.labels_on_superpixels(context.features)
    surrounding = superpixels.frame_class(labels)
    bounds = _bounds_of_objects((labels != surrounding)[superpixels.ids], surrounding, context)
    return Window(box_around(bounds, context), surrounding)


def box_around(bounds: Array | None, context: Context, max_share: float | None = None) -> Box:
    """Add a margin to some bounds. Without any, or if that makes most of the image, take it all.

    The corners lie on whole pixels of every level of the pyramid.
    """
    features = context.features
    image = features.image
    if bounds is None:
        return features.whole_box
    start, stop = np.split(bounds, 2)
    spacing = image.spacing[::-1]
    size = (stop - start) * spacing
    typical_side = np.sqrt(np.sort(size)[-2:].prod())
    margin_share = _VOLUME_MARGIN if image.is_volume else _MARGIN
    margin = np.maximum(margin_share * typical_side, (_MIN_SIDE - size) / 2) / spacing
    coarsest_pixel = 1 << len(features.pyramid) - 1
    unit = np.array([coarsest_pixel, coarsest_pixel, 1])[: len(size)]
    start = np.floor((start - margin).clip(0) / unit) * unit
    stop = np.minimum(np.ceil((stop + margin) / unit) * unit, image.shape[::-1])
    if (stop - start).prod() >= (max_share or _MAX_SHARE) * math.prod(image.shape):
        return features.whole_box
    return tuple(np.append(start, stop).astype(int).tolist())


def _bounds_of_objects(objects: Bools, surrounding: int, context: Context) -> Array | None:
    """Return the bounds of a map of objects, of any size, together with the strokes on objects."""
    scribbles = context.prompts.scribbles
    corners = []
    for cells in (objects, (scribbles > 0) & (scribbles != surrounding + 1)):
        step = max(cells.shape[-2:]) // _GRID_SIDE + 1
        scale = np.divide(scribbles.shape, cells.shape) * [1, step, step][-cells.ndim :]
        coordinates = np.argwhere(pooled(cells, step))
        if len(coordinates):
            corners += [coordinates.min(axis=0) * scale, (coordinates.max(axis=0) + 1) * scale]
    return bounds_of_points(np.array(corners)) if corners else None


def bounds_of_points(points: Array) -> Array:
    """Return a box's corners, from (n, axes) points whose axes are in the order of an array's."""
    return np.append(points.min(axis=0)[::-1], points.max(axis=0)[::-1])


def placed_in_image(result: Prediction, window: Window, context: Context) -> Prediction:
    """Return a window's result amid the surrounding class."""
    if window.box == context.features.whole_box:
        return result
    scribbles = context.prompts.at_level(context.level)
    labels = with_scribbles(np.array(window.surrounding, np.uint8), scribbles)
    window_rows, *window_columns = span = slices_of(window.box, context.level)
    labels[span] = result.labels

    def rows_of(rows: slice) -> Floats:
        block = np.zeros((len(result.classes), *labels[rows].shape), np.float32)
        block[window.surrounding] = 1
        start = max(rows.start, window_rows.start)
        stop = min(rows.stop, window_rows.stop)
        if start < stop:
            inside = result.rows_of(slice(start - window_rows.start, stop - window_rows.start))
            block[:, start - rows.start : stop - rows.start, *window_columns] = inside
        return block

    return Prediction(labels, result.classes, scribbles, rows_of)
