"""Bring an estimate to full size, with its borders on the image's own edges."""

from dataclasses import replace
from functools import partial

import numpy as np

from segtool.core.prediction import Prediction
from segtool.core.prompts import slices_of, with_scribbles
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate
from segtool.refine.edges import labels_on_edges


def refine_edges(estimate: Estimate, context: Context) -> Prediction:
    """Return the labels of the estimate's window, amid the surrounding class."""
    window = estimate.window
    cropped = context.crop(window.box)
    image = cropped.features.image
    thickness = image.spacing[0] / max(image.spacing[1:]) if image.is_volume else 1
    pyramid = cropped.features.pyramid
    labels = labels_on_edges(estimate.planes, pyramid, cropped.initial.scribbles, thickness)
    scribbles = context.initial.scribbles
    if window.box != context.features.whole_box:
        in_window = labels
        labels = with_scribbles(np.array(window.surrounding, np.uint8), scribbles)
        labels[slices_of(window.box)] = in_window
    rows_of = partial(estimate.probability_rows, labels.shape)
    return Prediction(labels, context.initial.classes, scribbles, rows_of, window=window.box)


def follow_thin_strokes(result: Prediction, context: Context) -> Prediction:
    """Add to a whole image's result whatever its thin strokes lie on."""
    if context.thin is None:
        return result
    prompts = context.thin.prompts
    followed = replace(prompts, scribbles=context.thin.followed()).among(result.classes)
    labels = with_scribbles(result.labels, followed.scribbles)
    scribbles = prompts.among(result.classes).scribbles
    return replace(result, labels=labels, scribbles=scribbles)
