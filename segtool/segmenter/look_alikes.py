"""--keep-unmarked-regions: train on one image's strokes, and predict that image."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.prompts import Prompts, with_scribbles
from segtool.core.resample import pooled
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.segmenter.defaults import series_settings
from segtool.segmenter.model import predict
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.refining import features_for, refine
from segtool.segmenter.series import train

_LEAST_SIZE = 0.1  # Of the usual refined object.
_SAME_THINGS = 0.75  # IoU.


def with_look_alikes(
    features: ImageFeatures, prompts: Prompts, settings: Settings, level: int
) -> Prediction:
    """Return the learner's mask. Compact objects keep their refined outline."""
    valid, step = features.image.valid, 1 << level
    image = Image(
        np.moveaxis(features.pyramid[level], 0, -1) << 4,
        valid=None if valid is None else valid[..., ::step, ::step],
    )
    small = replace(prompts, scribbles=pooled(prompts.scribbles, step))
    own = series_settings(settings.method, seed=settings.seed)
    if not small.counts().all():  # In a preview, one class's strokes may hide another's.
        return refine(features, prompts, settings, level)
    trained = train([lambda: (image, small)], [], own)
    found, scribbles = predict(trained.model, features_for(image, own)), prompts.at_level(level)
    refined = refine(features, prompts, settings, level)
    labels = _joined(refined.labels_among(prompts.classes), found.labels, trained.from_masks)
    found = replace(
        found, labels=with_scribbles(labels, scribbles), scribbles=scribbles, confidence=None
    )
    return found.within(valid, level)


def _joined(refined: Array, learned: Array, is_compact: bool) -> Array:
    """Return the refined objects and the learner's others, if both see the same things."""
    frame = [refined.take([0, -1], axis) for axis in (-2, -1)]
    rest = np.bincount(np.concatenate(frame, axis=None)).argmax()
    objects, others = refined != rest, learned != rest
    shared = np.count_nonzero(objects & others) / (np.count_nonzero(objects | others) + 1)
    if not objects.any() or not (is_compact or shared > _SAME_THINGS):
        return learned
    parts = ndimage.label(ndimage.binary_opening(others, axes=(-2, -1)))[0]
    usual = np.median(np.bincount(ndimage.label(objects)[0][objects])[1:])
    added = np.bincount(parts.ravel()) > _LEAST_SIZE * usual
    added[parts[objects]] = added[0] = False
    return np.where(added[parts], learned, refined)
