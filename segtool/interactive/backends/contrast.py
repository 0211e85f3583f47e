"""Show a volume as a radiologist would: in a window of levels around what is wanted."""

import numpy as np

from segtool.core.arrays import Array
from segtool.core.levels import TOP_LEVEL
from segtool.core.prompts import Prompts, slices_of
from segtool.core.resample import resize_ids
from segtool.features.cache import ImageFeatures

# A volume's contrast is stretched if its prompts span less than this share of its levels.
_NARROW_SPAN = 0.25
# The stretched range reaches this many spans from their middle, and at least so many levels.
_SPANS_TO_EACH_SIDE = 1.25
_MIN_LEVELS_TO_EACH_SIDE = 16
# So many of a class's scribbled voxels are enough to find its percentiles.
_PERCENTILE_SAMPLES = 5000
# A box or a rough mask is sampled on a grid of this shape.
_OUTLINE_GRID = (32, 64, 64)


def stretched_around_prompts(features: ImageFeatures, prompts: Prompts) -> ImageFeatures:
    """Stretch a grey volume's levels if its prompts lie in few: soft tissue, beside air and bone.

    Of the most varied class, which is the background if any is, only the nearest quartile counts.
    """
    levels = features.pyramid[0]
    if len(levels) > 1 or not (samples := _samples_of_classes(levels[0], prompts)):
        return features
    percentiles = [np.percentile(values, [5, 25, 75, 95]) for values in samples]
    *uniform, most_varied = sorted(percentiles, key=np.ptp)
    quartiles = most_varied[1:3]
    spanned = most_varied
    if uniform:
        spanned = np.append(uniform, quartiles[np.abs(quartiles - np.mean(uniform)).argmin()])
    # The range moves in steps, so that one more stroke seldom needs new supervoxels.
    wanted = max(_SPANS_TO_EACH_SIDE * np.ptp(spanned), _MIN_LEVELS_TO_EACH_SIDE)
    half_range = int(2 ** np.ceil(np.log2(wanted)))
    if 2 * half_range > _NARROW_SPAN * (TOP_LEVEL + 1):
        return features
    step = half_range // 4
    middle = round((spanned.min() + spanned.max()) / 2 / step) * step
    return features.stretched(middle - half_range, middle + half_range)


def _samples_of_classes(levels: Array, prompts: Prompts) -> list[Array]:
    """Return levels from each class's strokes or else, from a rough mask's objects or a box."""
    voxels, classes = prompts.some_scribbled(_PERCENTILE_SAMPLES)
    if len(voxels):
        values = levels[np.unravel_index(voxels, levels.shape)]
        return [values[classes == k] for k in np.unique(classes)]
    if prompts.rough is not None:
        is_object = prompts.classes.objects()[resize_ids(prompts.rough, _OUTLINE_GRID)]
        return [resize_ids(levels, _OUTLINE_GRID)[is_object]] if is_object.any() else []
    if prompts.box is not None:  # The object is surest to fill the middle half of each side.
        middle = tuple(slice(side // 4, -side // 4) for side in _OUTLINE_GRID)
        return [resize_ids(levels[slices_of(prompts.box)], _OUTLINE_GRID)[middle]]
    return []
