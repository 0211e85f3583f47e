"""Bring an estimate to full size, with its borders on the image's own edges."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import Prediction, Softened
from segtool.core.prompts import slices_of, with_scribbles
from segtool.core.resample import pooled, resize_ids
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate
from segtool.interactive.windows import placed_in_image
from segtool.refine.edges import labels_on_edges


def refine_edges(estimate: Estimate, context: Context) -> Prediction:
    """Return the labels. A volume's supervoxels are so coarse that its voxels are decided first."""
    if not context.features.image.is_volume:
        return _at_full_size(estimate, context)
    from segtool.interactive.volumes import VoxelGrid  # Images need none of it.

    grid = VoxelGrid.of(estimate, context)
    result = _at_full_size(Estimate(grid.scores()), context.crop(grid.window))
    return placed_in_image(result, grid.window, context)


def _at_full_size(estimate: Estimate, context: Context) -> Prediction:
    """A patch changes the labels only where it reaches."""
    step = 1 << context.level
    scribbles = context.prompts.at_level(context.level)
    if estimate.exact is None:
        labels = _labels_of(estimate.scores, context)
    else:
        labels = with_scribbles(estimate.exact[::step, ::step], scribbles)
    for patch in estimate.patches:
        patched = _labels_of(patch.scores, patch.context)
        span = slices_of(patch.box, context.level)
        np.copyto(labels[span], patched, where=resize_ids(patch.reach, patched.shape))
    scores = estimate.patched_scores(context.features.image.shape)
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
