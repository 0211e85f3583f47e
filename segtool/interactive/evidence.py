"""The initial estimate: what the prompts say before any correction."""

import math
from functools import cache

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import resize_ids
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate
from segtool.methods.fitting import Problem
from segtool.methods.samples import superpixel_samples
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for
from segtool.refine.graph_cut import graph_cut

# The log-odds of a class where it cannot be, such as an object outside its box.
_IMPOSSIBLE = -8.0


def initial_estimate(context: Context) -> Estimate:
    """Add up the evidence of the initial strokes and any outline, and of SAM."""
    prompts = context.prompts
    features = context.features
    if prompts.rough is not None and prompts.is_exact:
        return Estimate.of_mask(prompts.rough, len(prompts.classes), features.working_shape)
    evidence = stroke_scores(context) + outline_scores(context)
    scores: Floats = evidence.take(features.superpixels().ids, axis=1)
    if (name := context.settings.pretrained) is not None:
        from segtool.pretrained.fusion import add_sam  # Slow to import.

        scores = add_sam(scores, features, context.initial, context.corrections(), name)
    return Estimate(scores)


def stroke_scores(context: Context) -> Floats:
    """Return (classes, n) log-odds from a graph cut on the initial strokes, or 0 without any."""
    prompts = context.initial
    superpixels = context.features.superpixels()
    scores = np.zeros((len(prompts.classes), superpixels.count), np.float32)
    if prompts.is_outlined() and not prompts.scribbles.any():
        return scores
    strokes = context.with_sides(prompts).scribbles_alone()
    rows = [prompts.classes.ids.index(class_id) for class_id in strokes.classes.ids]
    scores[:] = _IMPOSSIBLE  # A class with no stroke here lies wholly on something thin.
    scores[rows] = _cut_from(strokes, context) if len(rows) > 1 else 0
    if prompts.is_outlined():  # Without a stroke on it, the background is left to the outline.
        unscribbled = ~np.isin(np.arange(len(scores)), rows)
        scores[unscribbled & ~prompts.classes.objects()] = scores.max(axis=0)
    return scores


def outline_scores(context: Context) -> Floats:
    """Return (classes, n) log-odds from the rough mask or else the box, or 0 without either."""
    prompts = context.prompts
    features = context.features
    superpixels = features.superpixels()
    scores = np.zeros((len(prompts.classes), superpixels.count), np.float32)
    if not prompts.is_outlined():
        return scores
    from segtool.refine.outlines import Outline  # Slow to import.

    @cache
    def odds_of(k: int | None) -> Floats | float:
        inside = filled_outline(features, prompts, k)
        if not inside.any():  # The class has only strokes.
            return _IMPOSSIBLE
        outline = Outline(distances_of(features), inside, is_box=k is None)
        return outline.object_odds(network_for("outline"), context.settings["refine.smoothness"])

    is_object = prompts.classes.objects()
    for k in np.flatnonzero(is_object).tolist():
        scores[k] = odds_of(None if prompts.rough is None else k)
    if prompts.box is not None:
        (coverage,) = superpixels.means(_filled_box(prompts.box, features)[None])
        scores[np.ix_(is_object, coverage == 0)] = _IMPOSSIBLE
    return scores


def filled_outline(features: ImageFeatures, prompts: Prompts, k: int | None) -> Bools:
    """Return where the rough mask has class k or, for None, the box, at the working size."""
    if k is None:
        assert prompts.box is not None
        return _filled_box(prompts.box, features)
    assert prompts.rough is not None
    return np.asarray(resize_ids(prompts.rough, features.working_shape) == k)


def _cut_from(strokes: Prompts, context: Context) -> Floats:
    features = context.features
    superpixels = features.superpixels()
    scorer = Problem.of_image(features, strokes, context.settings).fit()
    learner_scores = scorer(superpixel_samples(features, context.settings)).T
    counts = strokes.counts_in(superpixels.ids, superpixels.count)
    return graph_cut(superpixels, counts, learner_scores, context.settings)


def _filled_box(box: Box, features: ImageFeatures) -> Bools:
    left, top, right, bottom = features.working_scale * box
    inside = np.zeros(features.working_shape, bool)
    inside[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
    return inside
