"""Keep apart the objects that the prompts number: labelme's groups, or a rough mask's instances."""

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
    """Return a result at a level of the pyramid, with the objects of the prompts' groups."""
    assert prompts.groups is not None
    sampled = np.s_[..., :: 1 << level, :: 1 << level]
    groups = prompts.groups[sampled]
    if prompts.rough is not None:
        rough = prompts.among(result.classes).rough
        assert rough is not None
        labels = _with_untouched_objects(result, rough[sampled], groups, prompts.is_exact)
        result = replace(result, labels=labels).inside_box(prompts.box, level)
    is_object = result.classes.objects()
    instances = instances_from(result.labels, is_object, groups, features.pyramid[level])
    return replace(result, instances=instances)


def _with_untouched_objects(
    result: Prediction, rough: Array, groups: Array, is_exact: bool
) -> Array:
    """Put back what no stroke contradicts. A correction spreads into look-alikes that touch it."""
    is_given = (groups > 0) & result.classes.objects()[rough]
    _, owners = np.unique(groups[is_given], return_inverse=True)
    scribbles = result.scribbles[is_given]
    is_contradicted = np.bincount(owners, (scribbles > 0) & (scribbles - 1 != rough[is_given])) > 0
    kept_share = np.bincount(owners, result.labels[is_given] == rough[is_given]) / np.bincount(
        owners
    )
    is_restored = ~is_contradicted & (is_exact | (kept_share < _LOST_SHARE))
    labels = result.labels.copy()
    labels[is_given] = np.where(is_restored[owners], rough[is_given], labels[is_given])
    return labels
