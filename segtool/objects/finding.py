"""Number a mask's objects."""

import numpy as np
from scipy import ndimage
from skimage import measure, segmentation

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.objects import Objects
from segtool.objects import splitting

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
        splitting.split(numbers, np.ones(ids.ndim) if spacing is None else spacing)
    if instances is not None:  # A mask that was retouched may give one instance two ids.
        given = (instances > 0) & (ids != 0)
        _, ranks = np.unique(instances[given], return_inverse=True)
        pairs = ranks.astype(np.int64) << 32 | ids[given].astype(np.uint32)
        numbers[given] = np.unique(pairs, return_inverse=True)[1] + numbers.max() + 1
    places = np.flatnonzero(numbers)
    present, firsts, areas = np.unique(numbers.flat[places], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    order = order[areas[order] >= min_area]
    table = np.zeros(numbers.max() + 1, np.int32)
    table[present[order]] = np.arange(len(order)) + 1
    first_pixels = places[firsts[order]]
    return Objects(table[numbers], tuple(ids.flat[first_pixels].tolist()), first_pixels)


def instances_from(labels: Array, objects: Bools, groups: Array, levels: Array) -> Array:
    """Share each class's pixels among its numbered groups of scribbles, by necks and edges."""
    instances = np.zeros(labels.shape, np.int32)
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
            )
    return instances
