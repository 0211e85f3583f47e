"""Number a mask's objects, and part those that touch."""

import numpy as np
from scipy import ndimage
from skimage import measure, morphology, segmentation

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.objects import Objects

_NECK = 0.88  # Two bulges are two objects if the neck is under this share of the smaller's width,
_MIN_DIP = 0.8  # and this many pixels narrower on each side.
_LONG = 2.5  # A piece with so many times the area of its largest disc is not round.
# A hole of up to so many pixels is noise.
_PINHOLE = 4
# The gradient is taken at this scale, in pixels, and counts in full from this percentile.
_EDGE_SIGMA = 1.5
_EDGE_PERCENTILE = 99


def objects_of(
    ids: Array, instances: Array | None, split: bool, min_area: float, spacing: Floats | None = None
) -> Objects:
    """Return the 8-connected parts of each id but 0, or else those that `instances` number."""
    numbers = measure.label(
        ids if instances is None else ids * (instances == 0), connectivity=ids.ndim
    )
    numbers = numbers.astype(np.int32)
    if split:
        _split(numbers, np.ones(ids.ndim) if spacing is None else spacing)
    if instances is not None:  # A mask that was retouched may give one instance two ids.
        given = (instances > 0) & (ids != 0)
        pairs = instances[given].astype(np.int64) << 32 | ids[given].astype(np.uint32)
        numbers[given] = np.unique(pairs, return_inverse=True)[1] + numbers.max() + 1
    places = np.flatnonzero(numbers)
    present, firsts, areas = np.unique(numbers.flat[places], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    order = order[areas[order] >= min_area]
    table = np.zeros(numbers.max() + 1, np.int32)
    table[present[order]] = np.arange(len(order)) + 1
    return Objects(table[numbers], tuple(ids.flat[places[firsts[order]]].tolist()))


def instances_from(labels: Array, objects: Bools, groups: Array, levels: Array) -> Array:
    """Share each class's pixels among its numbered groups of scribbles, by necks and edges."""
    instances = np.zeros(labels.shape, np.uint16)
    for k in np.flatnonzero(objects):
        inside = labels == k
        if (groups * inside).any():
            (box,) = ndimage.find_objects(inside.view(np.uint8))
            depth = ndimage.distance_transform_edt(inside[box])
            edges = sum(
                ndimage.gaussian_gradient_magnitude(np.float32(band[box]), _EDGE_SIGMA)
                for band in levels
            )
            height = edges / (np.percentile(edges, _EDGE_PERCENTILE) + 1) - depth / depth.max()
            instances[box] += segmentation.watershed(
                height, groups[box] * inside[box], 2, mask=inside[box]
            ).astype(np.uint16)
    return instances


def _split(numbers: Array, spacing: Floats) -> None:
    count = int(numbers.max())
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        inside = numbers[box] == number
        if (pieces := _pieces(np.pad(inside, 1), spacing)) is not None:
            unpadded = pieces[(slice(1, -1),) * inside.ndim]
            numbers[box][inside] = unpadded[inside] + count
            count += int(pieces.max())


def _pieces(inside: Bools, spacing: Floats) -> Array | None:
    """Return the round pieces of a shape, by the watershed of its depth, if it has several."""
    whole = ndimage.binary_fill_holes(inside)
    holes = ndimage.label(whole & ~inside)[0]
    # A pinhole is noise, but a larger hole is the gap amid objects that touch in a ring.
    inside = inside | ((holes > 0) & (np.bincount(holes.ravel()) <= _PINHOLE)[holes])
    depth = ndimage.distance_transform_edt(inside, spacing)
    lowered = morphology.reconstruction(np.minimum(_NECK * depth, depth - _MIN_DIP), depth)
    peaks, count = ndimage.label(
        morphology.local_maxima(lowered) & inside, np.ones((3,) * inside.ndim)
    )
    if count < 2:
        return None
    pieces = segmentation.watershed(-depth, peaks, inside.ndim, mask=inside)
    radii = ndimage.maximum(depth, pieces, np.arange(count + 1))
    ball = np.pi * radii**2 * (4 / 3 * radii if inside.ndim == 3 else 1)
    is_long = np.bincount(pieces.ravel()) * spacing.prod() > _LONG * ball
    # Long pieces that touch are one thing of uneven width.
    return np.asarray(measure.label(np.where(is_long[pieces], count + 1, pieces) * inside))
