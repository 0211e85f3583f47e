"""Keep apart objects that touch: those that a picture numbers, and a new one from the others."""

import math
from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.resample import pooled, resize_ids, span_of
from segtool.features.cache import ImageFeatures
from segtool.interactive.history import OTHERS
from segtool.objects.finding import instances_from
from segtool.refine.corrector import OWN

# An object of a rough mask is lost if snapping leaves less than this share of it.
_LOST_SHARE = 0.5
# A larger mask is parted at a coarser level, which bounds the time.
_MAX_SHARED_PIXELS = 250_000


def with_instances(result: Prediction, features: ImageFeatures, prompts: Prompts) -> Prediction:
    """Return a result with the objects that the prompts number."""
    numbers = prompts.instances
    assert numbers is not None
    rough = prompts.among(result.classes).rough
    if rough is not None:
        labels = _with_lost_objects(result, rough, numbers)
        result = replace(result, labels=labels).inside_box(prompts.box)
    is_object = result.classes.objects()
    instances = instances_from(result.labels, is_object, numbers, features.pyramid[0])
    return replace(result, instances=instances)


def own_share(mask: Bools, marks: Array, pyramid: list[Array]) -> Bools:
    """Part a new mask that covers other objects' prompts, at its necks and edges."""
    span = span_of(mask)
    assert span is not None
    level = min(int(math.log(max(mask[span].size / _MAX_SHARED_PIXELS, 1), 4)), len(pyramid) - 1)
    inside = pooled(mask, 1 << level)
    seeds = np.array([0, OWN, 0, OTHERS], np.uint8)[pooled(marks, 1 << level)] * inside
    if not (seeds == OWN).any():  # It is from an outline, so its middle stands for it.
        places = np.argwhere(inside & (seeds == 0))
        if len(places):
            seeds[*places[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()]] = OWN
    shares = instances_from(inside.view(np.uint8), np.array([False, True]), seeds, pyramid[level])
    is_others = resize_ids(shares == OTHERS, mask.shape)
    return np.asarray(mask & (~is_others | (marks == OWN)) & (marks != OTHERS))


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
