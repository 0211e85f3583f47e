"""Change an estimate around each correction, whatever the estimate came from."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import pooled, resize_ids
from segtool.features.superpixels import Superpixels
from segtool.interactive.context import Context, Window
from segtool.interactive.estimate import Estimate, Patch
from segtool.interactive.windows import bounds_of_points, box_around, window_on_objects
from segtool.refine.corrections import CorrectionProblem, corrected_scores
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for
from segtool.refine.strokes import connected_parts

# A mask is too fine for the superpixels if they keep less than this share of any of its classes.
_MIN_KEPT_SHARE = 0.7
# In such a mask, corrections in adjoining squares of this many pixels share a window.
_GROUP_PIXELS = 32


def apply_corrections(estimate: Estimate, context: Context) -> Estimate:
    """Return the estimate, with a patch wherever a correction has put right the error under it."""
    contradicting = _contradicting_pixels(estimate, context)
    if not len(contradicting):
        return estimate
    patches = []
    for box in _boxes_to_correct(estimate, contradicting, context):
        window_context = context.crop(Window(box))
        problem = correction_problem(estimate, box, context, window_context)
        smoothness = context.settings["refine.smoothness"]
        scores = corrected_scores(problem, network_for("correction"), smoothness)
        superpixels = window_context.features.superpixels()
        is_changed = scores.argmax(axis=0) != problem.scores.argmax(axis=0)
        # The edge of a change may still move into the superpixels beside it.
        reach = superpixels.graph.grown(is_changed)[superpixels.ids]
        patches.append(Patch(box, window_context, scores.take(superpixels.ids, axis=1), reach))
    return replace(estimate, patches=tuple(patches))


def correction_problem(
    estimate: Estimate, box: Box, context: Context, window_context: Context
) -> CorrectionProblem:
    """Return an estimate and its strokes on the superpixels of a window, which lies at `box`."""
    superpixels = window_context.features.superpixels()
    planes = estimate.scores_in(box, context.features.image.shape, superpixels.ids.shape)
    initial = _areas_of(window_context.initial, superpixels)
    corrections = _areas_of(window_context.prompts, superpixels) - initial
    distances = distances_of(window_context.features)
    return CorrectionProblem(distances, superpixels.means(planes), initial, corrections)


def _contradicting_pixels(estimate: Estimate, context: Context) -> Array:
    """Return the flat positions of corrections on another class, at the estimate's resolution."""
    corrections = context.corrections()
    if corrections is None:
        return np.empty(0, np.intp)
    labels = estimate.labels()
    strips = corrections.scribbled()
    return np.concatenate([at[corrections.cells_of(at, labels) != k] for at, k in strips])


def _boxes_to_correct(estimate: Estimate, contradicting: Array, context: Context) -> list[Box]:
    """Return one window on all objects or, if it cannot show their detail, one for each group."""
    if estimate.exact is None or _fits_superpixels(estimate, context):
        return [window_on_objects(estimate, context).box]
    marked = np.zeros(context.features.image.shape, bool)
    marked.flat[contradicting] = True
    grid = pooled(marked, _GROUP_PIXELS)
    cells = np.argwhere(grid)
    groups = connected_parts(np.flatnonzero(grid), grid.shape)
    members = (cells[groups == group] for group in np.unique(groups))
    bounds = (_GROUP_PIXELS * bounds_of_points(np.vstack([group, group + 1])) for group in members)
    return list(dict.fromkeys(box_around(each, context) for each in bounds))


def _fits_superpixels(estimate: Estimate, context: Context) -> bool:
    superpixels = context.features.superpixels()
    labels = resize_ids(estimate.labels(), superpixels.ids.shape).ravel()
    is_kept = estimate.labels_on_superpixels(context.features)[superpixels.ids].ravel() == labels
    return bool((np.bincount(labels, is_kept) >= _MIN_KEPT_SHARE * np.bincount(labels)).all())


def _areas_of(strokes: Prompts, superpixels: Superpixels) -> Floats:
    """Return (classes, n) scribbled areas, in the unit of the superpixels' own."""
    counts = strokes.counts_in(superpixels.ids, superpixels.count)
    return np.asarray(counts * superpixels.areas.sum() / strokes.scribbles.size)
