"""Learn how small an object can be, and take away what is smaller."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Ints

# Among objects sorted by area, the small one is where this share of the total area is reached.
# Counting area rather than objects keeps a few specks in a finished mask from deciding it.
_SMALL_AREA_QUANTILE = 0.02
# A speck has less than this share of that small object's area.
_SPECK_SHARE = 0.2


def object_areas(is_class: Bools) -> Ints:
    """Return the area of each connected part."""
    return np.bincount(_parts_of(is_class)[is_class])[1:]


def least_area(areas: Ints) -> int:
    """Return the area below which a part is a speck, beside objects of these areas."""
    if not len(areas):
        return 0
    ascending = np.sort(areas)
    small = np.searchsorted(ascending.cumsum(), _SMALL_AREA_QUANTILE * ascending.sum())
    return int(_SPECK_SHARE * ascending[small])


def remove_specks(labels: Array, least_areas: Ints, fallback: int) -> None:
    """Give each part under its class's least area to the class that most surrounds it.

    The `fallback` class takes a part that is the whole image.
    """
    for k in np.flatnonzero(least_areas > 1):
        is_class = labels == k
        parts = _parts_of(is_class)
        is_speck = np.bincount(parts[is_class], minlength=1) < least_areas[k]
        is_speck[0] = False
        places = np.array(np.nonzero(is_speck[parts]))
        _, specks = np.unique(parts[tuple(places)], return_inverse=True)
        votes = np.zeros((specks.max(initial=0) + 1, len(least_areas)))
        votes[:, fallback] = 0.5
        for step in np.vstack([np.eye(labels.ndim), -np.eye(labels.ndim)]).astype(np.intp):
            beside = (places.T + step).clip(0, np.subtract(labels.shape, 1)).T
            np.add.at(votes, (specks, labels[tuple(beside)]), 1)
        votes[:, k] = 0
        labels[tuple(places)] = votes.argmax(axis=1)[specks]


def _parts_of(is_class: Bools) -> Array:
    """Number the parts as `measure` does: pixels that share a corner are connected."""
    return np.asarray(ndimage.label(is_class, np.ones((3,) * is_class.ndim))[0])
