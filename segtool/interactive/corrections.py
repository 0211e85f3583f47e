"""Change an estimate around each correction, whatever the estimate came from."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts, slices_of
from segtool.core.resample import resize_ids
from segtool.core.scores import softmax
from segtool.interactive.context import Context
from segtool.interactive.correction_groups import Group, correction_groups
from segtool.interactive.edges import labels_of
from segtool.interactive.estimate import Estimate, odds_of_labels
from segtool.refine.corrections import CorrectionProblem, correction_cues, gained_superpixels
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for

# A class with no initial stroke has nothing to hold on to. A correction that takes more than this
# share of it has flooded the image.
_MAX_TAKEN_SHARE = 0.8


def apply_corrections(estimate: Estimate, context: Context) -> Prediction:
    """Return the result, in which each correction has put right the error under it."""
    classes = context.prompts.classes
    scribbles = context.prompts.at_level(context.level)
    if context.initial is context.prompts:
        return Prediction(estimate.labels, classes, scribbles, estimate.probability_rows)
    labels = estimate.labels.copy()
    patches: dict[Hashable, Array] = {}
    for group in correction_groups(estimate, context):
        key = group.box, group.pixels.tobytes(), context.prompts.crop(group.box).fingerprint()
        patch = estimate.patches.get(key)
        if patch is None:
            patch = _patch(group, estimate, context)
        patches[key] = patch
        _paint(labels[slices_of(group.box, context.level)], patch)
    estimate.patches.clear()
    estimate.patches.update(patches)
    _paint(labels, scribbles)

    def probability_rows(rows: slice) -> Floats:
        block = estimate.probability_rows(rows)
        is_changed = labels[rows] != estimate.labels[rows]
        block[:, is_changed] = softmax(odds_of_labels(labels[rows][is_changed], len(classes)))
        return block

    return Prediction(labels, classes, scribbles, probability_rows)


def correction_problem(group: Group, estimate: Estimate, context: Context) -> CorrectionProblem:
    """Return an estimate and its strokes on the superpixels of a group's window."""
    window_context = context.crop(group.box)
    prompts = window_context.prompts
    superpixels = window_context.features.superpixels()
    shape = superpixels.ids.shape

    def areas_of(strokes: Prompts) -> Floats:
        return strokes.areas_in(superpixels.ids, superpixels.count, superpixels.areas.sum())

    labels = resize_ids(estimate.labels_in(group.box), shape)
    initial = areas_of(window_context.initial)
    return CorrectionProblem(
        distances=distances_of(window_context.features),
        scores=superpixels.means(estimate.scores_in(group.box, shape)),
        shares=superpixels.means(np.equal.outer(np.arange(len(prompts.classes)), labels)),
        initial=initial,
        corrections=(areas_of(prompts) - initial).clip(0),
        contradictions=areas_of(replace(prompts, scribbles=group.scribbles_in_window(context))),
    )


def _patch(group: Group, estimate: Estimate, context: Context) -> Array:
    problem = correction_problem(group, estimate, context)
    smoothness = context.settings["refine.smoothness"]
    gained = {}
    for k in problem.corrected_classes():
        odds = network_for("correction")(correction_cues(problem, k))
        gained[k] = gained_superpixels(problem, k, odds, smoothness)
    before = estimate.labels_in(group.box)
    patch = patch_of(gained, problem, before, context.crop(group.box))
    for k in gained:
        if _is_flood(before[(patch == k + 1) & (before != k)], before, estimate, context):
            patch[patch == k + 1] = 0  # The strokes themselves still count.
    return patch


def _is_flood(taken: Array, in_window: Array, estimate: Estimate, context: Context) -> bool:
    """Tell it from the labels that a class would take. Those of its window are quick to count."""
    for k, area in enumerate(np.bincount(taken).tolist()):
        is_most = area > _MAX_TAKEN_SHARE * np.count_nonzero(in_window == k)
        if is_most and not context.initial.counts()[k]:
            return bool(area > _MAX_TAKEN_SHARE * np.count_nonzero(estimate.labels == k))
    return False


def patch_of(
    gained: dict[int, Bools], problem: CorrectionProblem, before: Array, window_context: Context
) -> Array:
    """Return, coded like scribbles, how a window's labels change as classes gain superpixels."""
    superpixels = problem.distances.superpixels
    coarse = resize_ids(before, superpixels.ids.shape)
    for k, members in gained.items():
        coarse[members[superpixels.ids]] = k
    planes = odds_of_labels(coarse, len(problem.scores))
    after = labels_of(planes, window_context.prompts, window_context)
    patch = np.zeros_like(before)
    for k, members in gained.items():
        # The edge of a change may still move into the superpixels beside it.
        reach = superpixels.graph.grown(members | problem.contradicting[k])[superpixels.ids]
        patch[resize_ids(reach, patch.shape) & (after == k)] = k + 1
    return patch


def _paint(labels: Array, scribbles: Array) -> None:
    is_scribbled = scribbles > 0
    labels[is_scribbled] = scribbles[is_scribbled] - 1
