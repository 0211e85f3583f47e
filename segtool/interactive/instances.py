"""Keep apart the objects that a picture numbers: labelme's groups, or a rough mask's instances."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.features.cache import ImageFeatures
from segtool.objects.finding import instances_from

# An object of a rough mask is lost if snapping leaves less than this share of it.
_LOST_SHARE = 0.5


def with_instances(
    result: Prediction, features: ImageFeatures, prompts: Prompts, level: int
) -> Prediction:
    """Return a result at a level of the pyramid, with the objects that the prompts number."""
    assert prompts.instances is not None
    sampled = np.s_[..., :: 1 << level, :: 1 << level]
    numbers = prompts.instances[sampled]
    rough = prompts.among(result.classes).rough
    if rough is not None:
        labels = _with_lost_objects(result, rough[sampled], numbers)
        result = replace(result, labels=labels).inside_box(prompts.box, level)
    is_object = result.classes.objects()
    instances = instances_from(result.labels, is_object, numbers, features.pyramid[level])
    return replace(result, instances=instances)


def _with_lost_objects(result: Prediction, rough: Array, numbers: Array) -> Array:
    """Put back each object that was too small for the superpixels, unless a stroke denies it."""
    is_given = (numbers > 0) & result.classes.objects()[rough]
    _, owners = np.unique(numbers[is_given], return_inverse=True)
    scribbles = result.scribbles[is_given]
    is_contradicted = np.bincount(owners, (scribbles > 0) & (scribbles - 1 != rough[is_given])) > 0
    kept = np.bincount(owners, result.labels[is_given] == rough[is_given])
    is_restored = ~is_contradicted & (kept < _LOST_SHARE * np.bincount(owners))
    labels = result.labels.copy()
    labels[is_given] = np.where(is_restored[owners], rough[is_given], labels[is_given])
    return labels
