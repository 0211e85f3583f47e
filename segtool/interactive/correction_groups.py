"""Choose the window in which each correction is worked out.

It depends on the estimate and on that correction, so one more click does not move the others'.
"""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Ints
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import resize_ids
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate
from segtool.interactive.windows import (
    MARGIN,
    MIN_SIDE,
    bounds_of_objects,
    bounds_of_points,
    box_around,
    frame_class,
    typical_side,
)
from segtool.refine.strokes import connected_parts

# A mask is too fine for the superpixels if they keep less than this share of any of its classes.
_MIN_KEPT_SHARE = 0.7
# Corrections in adjoining squares of this many pixels share a window.
_GROUP_PIXELS = 16
# The margin of the window for corrections far from the objects, as a share of the objects' size.
_WIDE_MARGIN = 1.0
# It serves those within this margin. A part that was missed farther out would run off it.
_WIDE_REACH = 0.6
# The least side of a window in a volume, as a share of the objects' size.
_VOLUME_WINDOW = 0.6


@dataclass(frozen=True)
class Group:
    """A window, and the (n, axes) pixels in it where corrections contradict the estimate."""

    box: Box
    pixels: Ints

    def scribbles_in_window(self, context: Context) -> Array:
        """Return the window's scribbles on these pixels alone."""
        span = slices_of(self.box)
        scribbles = context.prompts.scribbles[span]
        places = tuple((self.pixels - [side.start for side in span]).T)
        kept = np.zeros_like(scribbles)
        kept[places] = scribbles[places]
        return kept


def correction_groups(pixels: Ints, estimate: Estimate, context: Context) -> list[Group]:
    """Give each of one or more `contradicting_pixels` a window.

    It lies on all the objects or, if that cannot show the detail, on the corrections.
    """
    image = context.features.image
    labels = estimate.labels
    if image.is_volume:
        labels = resize_ids(labels, context.features.working_shape)
    surrounding = frame_class(labels)
    objects = bounds_of_objects(labels != surrounding, surrounding, context)
    candidates: list[tuple[Box, Box]] = []  # Each window, after the box that it serves.
    min_side: float = MIN_SIDE
    if image.is_volume and objects is not None:
        size = (objects[3:] - objects[:3]) * image.spacing[::-1]
        min_side = max(MIN_SIDE, _VOLUME_WINDOW * typical_side(size))
    elif not image.is_volume and (not estimate.is_exact or _fits_superpixels(labels, context)):
        margins = MARGIN, _WIDE_REACH, _WIDE_MARGIN
        near, reach, wide = (box_around(objects, context, margin) for margin in margins)
        whole = context.features.whole_box
        candidates = [(near, near), (reach, wide), (whole, whole)]
    members: dict[Box, list[Ints]] = {}
    for cluster, cells in _clusters(pixels, context):
        bounds = bounds_of_points(np.vstack([cluster, cluster + 1]))
        holding = (box for served, box in candidates if _holds(served, bounds))
        box = next(holding, None) or box_around(bounds_of_points(cells), context, None, min_side)
        members.setdefault(box, []).append(cluster)
    return [Group(box, np.vstack(clusters)) for box, clusters in members.items()]


def contradicting_pixels(estimate: Estimate, context: Context) -> Ints:
    """Return the (n, axes) scribbled pixels that the estimate gives another class."""
    prompts = context.prompts
    found = [np.empty((0, prompts.scribbles.ndim), np.intp)]
    for pixels, classes in prompts.scribbled():
        places = np.unravel_index(pixels, prompts.scribbles.shape)
        *slices, y, x = places
        is_wrong = estimate.labels[*slices, y >> context.level, x >> context.level] != classes
        found.append(np.transpose(places)[is_wrong & (context.initial.scribbles[places] == 0)])
    return np.vstack(found)


def _clusters(pixels: Ints, context: Context) -> list[tuple[Ints, Ints]]:
    """Return each set of pixels that lie close together, and the corners of the squares on it."""
    image = context.features.image
    sides = np.ceil(_GROUP_PIXELS / image.spacing).astype(np.intp)
    grid = tuple(-(-np.array(image.shape) // sides))
    cells, owners = np.unique(np.ravel_multi_index(tuple((pixels // sides).T), grid), False, True)
    numbers = connected_parts(cells, grid)[owners]
    clusters = [pixels[numbers == number] for number in range(numbers.max() + 1)]
    return [(each, np.vstack([each // sides, each // sides + 1]) * sides) for each in clusters]


def _holds(box: Box, bounds: Array) -> bool:
    starts, stops = np.split(bounds - box, 2)
    return bool((starts >= 0).all() and (stops <= 0).all())


def _fits_superpixels(labels: Array, context: Context) -> bool:
    superpixels = context.features.superpixels()
    labels = resize_ids(labels, superpixels.ids.shape)
    shares = superpixels.means(np.equal.outer(np.arange(labels.max() + 1), labels))
    is_kept = shares.argmax(axis=0)[superpixels.ids] == labels
    kept_areas = np.bincount(labels.ravel(), is_kept.ravel())
    return bool((kept_areas >= _MIN_KEPT_SHARE * np.bincount(labels.ravel())).all())
