"""Tell whether a click lies on something too small for the superpixels of the whole image."""

import numpy as np

from segtool.core.arrays import Array, Ints
from segtool.core.resample import at_level, shrink, span_of
from segtool.features.colour import colour_planes

# The first square around the click has this share of the image's longer side, and each next one
# is so many times smaller, down to so many pixels.
_FIRST_SHARE = 0.12
_SHRINKING = 2.5
_MIN_SIDE = 60
# A square is looked at on so many cells a side. The outermost few show what lies around.
_CELLS = 32
_RING = 3
# A colour is new if it is far from all but this percentile of the ring's.
_RING_PERCENTILE = 3
# The click's is new by at least this much in CIELAB / 100, and so many times the ring's own.
_MIN_NOVELTY = 0.1
_MIN_NOVELTY_RATIO = 4
# The thing is what is joined to the click, and has this share of its novelty.
_THING_SHARE = 0.5


def small_thing_around(pixels: Ints, pyramid: list[Array]) -> Ints | None:
    """Return two corners around a thing under (n, 2) pixels that is unlike its surroundings."""
    shape = np.array(pyramid[0].shape[1:])
    middle = pixels.mean(axis=0)
    side = _FIRST_SHARE * shape.max()
    while side >= max(_MIN_SIDE, 2 * np.ptp(pixels, axis=0).max()):
        start = (middle - side / 2).clip(0).astype(np.intp)
        stop = np.minimum(middle + side / 2 + 1, shape).astype(np.intp)
        level = int(np.clip(np.log2((stop - start).min() / _CELLS), 0, len(pyramid) - 1))
        levels = pyramid[level][:, *at_level(tuple(map(slice, start, stop)), level)]
        cell = (stop - start) / _CELLS
        cells = _thing_in(
            shrink(levels, (_CELLS, _CELLS)), ((pixels - start) / cell).astype(np.intp)
        )
        if cells is not None:
            return np.vstack([start + cells * cell, pixels]).astype(np.intp)
        side /= _SHRINKING
    return None


def _thing_in(levels: Array, clicked: Ints) -> Ints | None:
    """Return two corners around its cells."""
    colours = colour_planes(levels)
    is_ring = np.ones((_CELLS, _CELLS), bool)
    is_ring[_RING:-_RING, _RING:-_RING] = False
    ring = colours[:, is_ring][:, ::3]
    distances = np.sqrt(np.square(colours[..., None] - ring[:, None, None]).sum(axis=0))
    rank = ring.shape[1] * _RING_PERCENTILE // 100
    novelty = np.partition(distances, rank, axis=-1)[..., rank]
    place = tuple(clicked.clip(0, _CELLS - 1).T)
    at_click = np.median(novelty[place])
    if at_click < max(_MIN_NOVELTY, _MIN_NOVELTY_RATIO * np.median(novelty[is_ring])):
        return None
    from scipy import ndimage  # Slow to import, and few clicks get here.

    parts, _ = ndimage.label(novelty > _THING_SHARE * at_click)
    thing = np.isin(parts, parts[place]) & (parts > 0)
    span = span_of(thing)
    if span is None or (thing & is_ring).any():
        return None
    return np.transpose([(side.start, side.stop) for side in span])
