"""Change an estimate around each correction, whatever the estimate came from.

A user clicks where the mask is wrong, but the prompts do not say in which order. So the corrections
are heeded in rounds: each round adds those that contradict the mask as the last one left it.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints, crc_of
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.interactive.context import Context
from segtool.interactive.correction_groups import Group, contradicting_pixels, correction_groups
from segtool.interactive.edges import labels_of
from segtool.interactive.estimate import Estimate, odds_of_labels
from segtool.refine.corrections import CorrectionProblem, correction_cues, gained_superpixels
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for
from segtool.refine.strokes import Strokes

# A class with no initial stroke has nothing to hold on to. A correction that takes more than this
# share of it has flooded the image.
_MAX_TAKEN_SHARE = 0.8
# Enough for a correction, one that takes back its excess, and one that takes back that one's.
_MAX_ROUNDS = 3

# It returns, coded like scribbles, how the labels in a group's window change.
PatchMaker = Callable[[Group, Estimate, Context], Array]


def apply_corrections(
    estimate: Estimate, context: Context, make_patch: PatchMaker | None = None
) -> Prediction:
    """Return the result, in which each correction has put right the error under it."""
    scribbles = context.prompts.at_level(context.level)
    if context.initial is not context.prompts:
        estimate = _after_rounds(estimate, context, make_patch or _patch)
        _paint(estimate.labels, scribbles)
    return Prediction(
        estimate.labels, context.prompts.classes, scribbles, estimate.probability_rows
    )


def _after_rounds(estimate: Estimate, context: Context, make_patch: PatchMaker) -> Estimate:
    """Return an estimate with labels of its own, which the caller may change."""
    strokes = Strokes(context.prompts)
    heeded = np.empty(0, np.intp)
    patches: dict[Hashable, Array] = {}
    corrected = estimate.copy_to_correct()
    for _ in range(_MAX_ROUNDS):
        pixels = contradicting_pixels(corrected, context)
        contradicting = strokes.numbers_at(tuple(pixels.T))
        if np.isin(contradicting, heeded).all():
            break
        heeded = np.union1d(heeded, contradicting)
        round_context = _with_corrections(heeded, strokes, context)
        changes = []
        for group in correction_groups(pixels, corrected, round_context):
            key = _key_of(group, corrected, round_context)
            patch = estimate.patches.get(key)
            patches[key] = make_patch(group, corrected, round_context) if patch is None else patch
            changes.append((group.box, patches[key]))
        for box, patch in changes:
            _paint(corrected.labels_in(box), patch)
        _paint(corrected.labels, round_context.prompts.at_level(context.level))
    estimate.patches.clear()
    estimate.patches.update(patches)
    return corrected


def _with_corrections(numbers: Ints, strokes: Strokes, context: Context) -> Context:
    """Return the context without the corrections whose strokes have other numbers."""
    prompts = context.prompts
    left_out = []
    for pixels, _ in prompts.scribbled():
        places = np.unravel_index(pixels, prompts.scribbles.shape)
        is_kept = np.isin(strokes.numbers_at(places), numbers)
        left_out.append(pixels[~is_kept & (context.initial.scribbles[places] == 0)])
    if not any(map(len, left_out)):
        return context
    scribbles = prompts.scribbles.copy()
    scribbles.flat[np.concatenate(left_out)] = 0
    return replace(context, prompts=replace(prompts, scribbles=scribbles))


def _key_of(group: Group, estimate: Estimate, context: Context) -> Hashable:
    """Return all that a patch follows from, besides the initial estimate."""
    labels = estimate.labels_in(group.box)
    prompts = context.prompts.crop(group.box)
    return group.box, group.pixels.tobytes(), prompts.fingerprint(), crc_of(labels)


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
    return patch_of(gained, problem, group, estimate, context)


def patch_of(
    gained: dict[int, Bools],
    problem: CorrectionProblem,
    group: Group,
    estimate: Estimate,
    context: Context,
) -> Array:
    """Return, coded like scribbles, how a window's labels change as classes gain superpixels."""
    window_context = context.crop(group.box)
    superpixels = problem.distances.superpixels
    before = estimate.labels_in(group.box)
    coarse = resize_ids(before, superpixels.ids.shape)
    for k, members in gained.items():
        coarse[members[superpixels.ids]] = k
    planes = odds_of_labels(coarse, len(problem.scores))
    after = labels_of(planes, window_context.prompts, window_context)
    patch = np.zeros_like(before)
    for k, members in gained.items():
        # The edge of a change may still move into the superpixels beside it.
        reach = superpixels.graph.grown(members | problem.contradicting[k])[superpixels.ids]
        is_gained = resize_ids(reach, patch.shape) & (after == k)
        # After a flood, the strokes themselves still count.
        if not _is_flood(before[is_gained & (before != k)], before, estimate, context):
            patch[is_gained] = k + 1
    return patch


def _is_flood(taken: Array, in_window: Array, estimate: Estimate, context: Context) -> bool:
    """Tell it from the labels that a class would take. Those of its window are quick to count."""
    for k, area in enumerate(np.bincount(taken).tolist()):
        is_most = area > _MAX_TAKEN_SHARE * np.count_nonzero(in_window == k)
        if is_most and not context.initial.counts()[k]:
            return bool(area > _MAX_TAKEN_SHARE * np.count_nonzero(estimate.labels == k))
    return False


def _paint(labels: Array, scribbles: Array) -> None:
    is_scribbled = scribbles > 0
    labels[is_scribbled] = scribbles[is_scribbled] - 1
