"""How far a mask's surface lies from the truth's."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from segtool.core.arrays import Bools, Floats

_HAUSDORFF_PERCENTILE = 95


def surface_distances(mask: Bools, truth: Bools, spacing: Sequence[float]) -> tuple[float, float]:
    """Return the 95th percentile and the mean of the distances both ways, as MedPy does.

    Both must hold something.
    """
    ours = _surface_of(mask) * spacing
    theirs = _surface_of(truth) * spacing
    distances = np.concatenate([KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]])
    return float(np.percentile(distances, _HAUSDORFF_PERCENTILE)), float(distances.mean())


def _surface_of(inside: Bools) -> Floats:
    """Return the places of the pixels that share a side with the outside."""
    (box,) = ndimage.find_objects(inside.view(np.uint8))
    surface = inside[box] & ~ndimage.binary_erosion(inside[box])
    return np.asarray(np.argwhere(surface) + [side.start for side in box], np.float64)
