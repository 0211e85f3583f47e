"""Bring scores to full size, with their borders on the image's own edges."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts, slices_of, with_scribbles
from segtool.core.resample import pooled
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Scores
from segtool.refine.edges import labels_on_edges


def refine_edges(scores: Scores, context: Context) -> Estimate:
    """Return the labels of the scores' window, amid the surrounding class."""
    window = scores.window
    window_context = context.crop(window.box)
    labels = labels_of(scores.planes, window_context.initial, window_context)
    if window.box != context.features.whole_box:
        scribbles = context.initial.at_level(context.level)
        in_window = labels
        labels = with_scribbles(np.array(window.surrounding, np.uint8), scribbles)
        labels[slices_of(window.box, context.level)] = in_window
    return Estimate(scores, labels, context.level)


def labels_of(planes: Floats, strokes: Prompts, context: Context) -> Array:
    """Return class indices at the context's level, from small planes of log-odds."""
    image = context.features.image
    thickness = image.spacing[0] / max(image.spacing[1:]) if image.is_volume else 1
    pyramid = context.features.pyramid[context.level :]
    return labels_on_edges(planes, pyramid, strokes.at_level(context.level), thickness)


def follow_thin_strokes(result: Prediction, context: Context) -> Prediction:
    """Add to a whole image's result whatever its thin strokes lie on."""
    if context.thin is None:
        return result
    prompts = context.thin.prompts
    followed = replace(prompts, scribbles=context.thin.followed()).among(result.classes)
    labels = with_scribbles(result.labels, pooled(followed.scribbles, 1 << context.level))
    scribbles = prompts.among(result.classes).at_level(context.level)
    return replace(result, labels=labels, scribbles=scribbles)
