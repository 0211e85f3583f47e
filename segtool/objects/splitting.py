"""Part objects that touch, by the watershed of each pixel's depth within their shape."""

import numpy as np
from scipy import ndimage
from skimage import measure, morphology, segmentation

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.objects import MIN_OBJECT_AREA

# Two bulges are two objects if the neck is under this share of the smaller one's width,
NECK = 0.93
# and so many pixels narrower on each side.
_MIN_DIP = 0.3
# Depth is smoothed over so many pixels, or each step of a jagged edge would be a neck.
_DEPTH_SIGMA = 1
# A piece with so many times the area of its largest disc is not round.
_LONG = 3.2
# A hole of up to so many pixels is noise. A larger one is the gap amid a ring of objects.
_PINHOLE = 12


def split(
    numbers: Array, spacing: Floats, neck: float = NECK, evidence: Floats | None = None
) -> None:
    """Give the pieces of each numbered shape numbers of their own, in place.

    `evidence` scales the depth, and is low where a classifier sees a border. Without it, nothing
    is known of the objects, and only round ones are parted.
    """
    count = int(numbers.max())
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        inside = numbers[box] == number
        shape = _without_pinholes(np.pad(inside, 1))
        depth = ndimage.distance_transform_edt(shape, spacing)
        height = ndimage.gaussian_filter(depth, _DEPTH_SIGMA / spacing) * shape
        if evidence is not None:
            height *= np.pad(evidence[box], 1)
        pieces = _basins(height, shape, neck)
        if pieces is None:
            continue
        if evidence is None:
            pieces = _with_long_ones_joined(pieces, depth, spacing)
        numbers[box][inside] = pieces[(slice(1, -1),) * inside.ndim][inside] + count
        count += int(pieces.max())


def pieces_of(inside: Bools, spacing: Floats) -> Array:
    """Number one object's pieces from the largest down. Specks stay with the largest."""
    numbers = measure.label(inside, connectivity=inside.ndim).astype(np.int32)
    split(numbers, spacing)
    areas = np.bincount(numbers[inside], minlength=1)
    ranks = np.argsort(np.argsort(-areas, kind="stable")) + 1
    return np.asarray(np.where(areas < MIN_OBJECT_AREA, 1, ranks)[numbers] * inside)


def _without_pinholes(inside: Bools) -> Bools:
    holes, _ = ndimage.label(~inside)
    is_small = np.bincount(holes.ravel()) <= _PINHOLE
    is_small[holes.flat[0]] = False  # That is the outside.
    return np.asarray(inside | is_small[holes])


def _basins(height: Floats, shape: Bools, neck: float) -> Array | None:
    """Return a piece for each peak that stands clear of the others, if there are several."""
    neighbours = np.ones((3,) * shape.ndim)
    # Most shapes have one summit, and this finds that out several times as fast.
    if ndimage.label(shape & (height == ndimage.maximum_filter(height, 3)), neighbours)[1] < 2:
        return None
    lowered = morphology.reconstruction(np.minimum(neck * height, height - _MIN_DIP), height)
    peaks, count = ndimage.label(morphology.local_maxima(lowered) & shape, neighbours)
    if count < 2:
        return None
    return np.asarray(segmentation.watershed(-height, peaks, shape.ndim, mask=shape))


def _with_long_ones_joined(pieces: Array, depth: Floats, spacing: Floats) -> Array:
    """Long pieces that touch are one thing of uneven width."""
    count = int(pieces.max())
    radii = ndimage.maximum(depth, pieces, np.arange(count + 1))
    ball = np.pi * radii**2 * (4 / 3 * radii if pieces.ndim == 3 else 1)
    is_long = np.bincount(pieces.ravel()) * spacing.prod() > _LONG * ball
    return np.asarray(measure.label(np.where(is_long[pieces], count + 1, pieces) * (pieces > 0)))
