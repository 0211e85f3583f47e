"""--keep-unmarked-regions: train on one image's strokes, and predict that image."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from segtool.core.image import Image
from segtool.core.notes import collecting
from segtool.core.prompts import Prompts, with_scribbles
from segtool.core.resample import pooled
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.segmenter.defaults import series_settings
from segtool.segmenter.model import predict
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.refining import features_for, refine
from segtool.segmenter.series import train

_LEAST_SIZE = 0.1  # Of the smallest object with a stroke.


def with_look_alikes(
    features: ImageFeatures, prompts: Prompts, settings: Settings, level: int
) -> Prediction:
    """Return the learner's mask. Compact objects with a stroke keep their refined outline."""
    valid, step = features.image.valid, 1 << level
    image = Image(
        np.moveaxis(features.pyramid[level], 0, -1) << 4,
        valid=None if valid is None else valid[::step, ::step],
    )
    small = replace(prompts, scribbles=pooled(prompts.scribbles, step))
    plain, own = (
        replace(settings, keep_unmarked_regions=False),
        series_settings(settings.method, seed=settings.seed),
    )
    if not small.counts().all():  # In a preview, one class's strokes may hide another's.
        return refine(features, prompts, plain, level)
    trained = train([lambda: (image, small)], [], own)
    found, scribbles = predict(trained.model, features_for(image, own)), prompts.at_level(level)
    labels = found.labels
    if trained.from_masks:
        with collecting():
            refined = refine(features, prompts, plain, level)
        indices = [prompts.classes.ids.index(each) for each in refined.classes.ids]
        base = np.array(indices, np.uint8)[refined.labels]
        rest = np.bincount(np.concatenate([base[[0, -1]], base.T[[0, -1]]], axis=None)).argmax()
        parts = ndimage.label(ndimage.binary_opening(labels != rest))[0]
        drawn = np.bincount(ndimage.label(base != rest)[0].ravel())[1:]
        added = np.bincount(parts.ravel()) > _LEAST_SIZE * np.median(drawn)
        added[parts[base != rest]] = added[0] = False
        labels = np.where(added[parts], labels, base)
    found = replace(
        found, labels=with_scribbles(labels, scribbles), scribbles=scribbles, confidence=None
    )
    return found.within(valid, level)
