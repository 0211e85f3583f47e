"""Correct a finished mask with strokes, and leave the rest of it as it is."""

import numpy as np

from segtool.core.arrays import Array
from segtool.core.prompts import Prompts, with_scribbles
from segtool.core.resample import box_blur, resize_ids
from segtool.features.cache import ImageFeatures
from segtool.refine.edges import EdgeRules
from segtool.segmenter.correcting import correct
from segtool.segmenter.prediction import Prediction, Softened
from segtool.segmenter.scores import kept_rough

_COARSE = 0.7  # The share of each class that superpixels must keep, to be of use for it.
_REACH = 40  # Pixels that a stroke reaches in a finer mask.


def mend(features: ImageFeatures, prompts: Prompts, level: int) -> Prediction:
    """Return the prompts' rough mask, in which each stroke has mended the error under it."""
    assert prompts.rough is not None
    superpixels, scribbles = features.superpixels(), prompts.at_level(level)
    scores = kept_rough(features, prompts.rough, len(prompts.classes))
    labels, planes = (
        prompts.rough[:: 1 << level, :: 1 << level].copy(),
        scores.take(superpixels.ids, axis=1),
    )
    small = resize_ids(prompts.rough, features.working_shape)
    kept = np.bincount(small.ravel(), (planes.argmax(axis=0) == small).ravel())
    if (kept < _COARSE * np.bincount(small.ravel())).any():
        _mend_pixels(labels, scribbles, features.pyramid[level], max(_REACH >> level, 2))
    elif ((scribbles > 0) & (scribbles != labels + 1)).any():
        counts = prompts.counts_in(superpixels.ids, superpixels.count)
        first = np.zeros(counts.shape, bool)
        correct(labels, planes, features, prompts, scores, counts, first, level, EdgeRules())
    labels = with_scribbles(labels, scribbles)
    found = Prediction(labels, prompts.classes, scribbles, Softened(planes, labels.shape))
    return found.boxed(prompts.box, level).within(features.image.valid, level)


def _mend_pixels(labels: Array, scribbles: Array, levels: Array, reach: int) -> None:
    """Give a stroke the speck that it lies on, or else the nearby pixels that look like it."""
    from scipy import ndimage  # Slow to import.

    strokes = ndimage.label((scribbles > 0) & (scribbles != labels + 1), np.ones((3, 3)))[0]
    for number, box in enumerate(ndimage.find_objects(strokes), 1):
        window = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
        stroke, own = strokes[window] == number, labels[window]
        wanted = int(np.bincount(scribbles[window][stroke]).argmax()) - 1
        wrong = (own == np.bincount(own[stroke]).argmax()) & np.isin(
            scribbles[window], (0, wanted + 1)
        )
        part = ndimage.binary_propagation(stroke, mask=wrong | stroke)
        if part[[0, -1]].any() or part[:, [0, -1]].any():
            colours = box_blur(levels[:, *window].astype(np.float32), 1)
            mine, usual = (np.median(colours[:, at], axis=1) for at in (stroke, part))
            gaps = [((colours.T - each) ** 2).sum(axis=2).T for each in (mine, usual)]
            alike = part & (gaps[0] < gaps[1] / 4)
            part = ndimage.binary_propagation(stroke, mask=alike | stroke)
        own[part] = wanted
