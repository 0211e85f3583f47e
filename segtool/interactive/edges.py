"""Bring an estimate to full size, with its borders on the image's own edges."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import Prediction, Softened
from segtool.core.prompts import slices_of, with_scribbles
from segtool.core.resample import covering, pooled, resize_ids
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Patch
from segtool.refine.edges import labels_on_edges


def refine_edges(estimate: Estimate, context: Context) -> Prediction:
    """Return the labels. A patch changes them only where it reaches."""
    step = 1 << context.level
    scribbles = context.prompts.at_level(context.level)
    if estimate.exact is None:
        labels = _labels_of(estimate.scores, context)
    else:
        labels = with_scribbles(estimate.exact[::step, ::step], scribbles)
    scores = estimate.scores.copy() if estimate.patches else estimate.scores
    for patch in estimate.patches:
        patched = _labels_of(patch.scores, patch.context)
        span = slices_of(patch.box, context.level)
        np.copyto(labels[span], patched, where=resize_ids(patch.reach, patched.shape))
        _patch_scores(scores, patch, context.features.image.shape)
    return Prediction(labels, context.prompts.classes, scribbles, Softened(scores, labels.shape))


def follow_thin_strokes(result: Prediction, context: Context) -> Prediction:
    """Add to a whole image's result whatever its thin strokes lie on."""
    if context.thin is None:
        return result
    followed = pooled(context.thin.followed(), 1 << context.level)
    scribbles = context.thin.prompts.at_level(context.level)
    return replace(result, labels=with_scribbles(result.labels, followed), scribbles=scribbles)


def _labels_of(scores: Floats, context: Context) -> Array:
    image = context.features.image
    thickness = image.spacing[0] / max(image.spacing[1:]) if image.is_volume else 1
    pyramid = context.features.pyramid[context.level :]
    return labels_on_edges(scores, pyramid, context.prompts.at_level(context.level), thickness)


def _patch_scores(scores: Floats, patch: Patch, image_shape: tuple[int, ...]) -> None:
    """Write a patch into the small planes that the probabilities come from."""
    sides = zip(slices_of(patch.box), image_shape, scores.shape[1:], strict=True)
    ends = [
        covering(np.array([span.start, span.stop - 1]), full, small) for span, full, small in sides
    ]
    planes = scores[:, *(slice(first, last + 1) for first, last in ends)]
    reach = resize_ids(patch.reach, planes.shape[1:])
    for plane, patched in zip(planes, patch.scores, strict=True):
        np.copyto(plane, resize_ids(patched, plane.shape), where=reach)
