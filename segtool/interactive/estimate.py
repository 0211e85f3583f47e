"""The initial estimate: what the prompts say before any correction."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.resample import covering, resize_ids
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.methods.fitting import Problem
from segtool.methods.samples import superpixel_samples
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for
from segtool.refine.graph_cut import graph_cut

# The log-odds of a class where it cannot be, such as an object outside its box.
_IMPOSSIBLE = -8.0
# The log-odds of an exact mask's class: as sure as the graph cut usually is.
_EXACT_ODDS = 4.0


@dataclass(frozen=True)
class Patch:
    """What corrections have made of a window of an estimate.

    Attributes:
        context: The window's own.
        scores: (classes, h, w) log-odds, at its working size.
        reach: (h, w), where they replace the estimate.
    """

    box: Box
    context: Context
    scores: Floats
    reach: Bools


@dataclass(frozen=True)
class Estimate:
    """Log-odds for each class. Every source of a mask gives one, and what follows takes any.

    Attributes:
        scores: (classes, h, w), at any size up to the image's.
        exact: Class indices at full size, from a source whose edges need no refining.
    """

    scores: Floats
    exact: Array | None = None
    patches: tuple[Patch, ...] = ()

    def labels(self) -> Array:
        """Return the class indices, at the finest size that it has."""
        return first_largest(self.scores) if self.exact is None else self.exact

    def labels_on_superpixels(self, features: ImageFeatures) -> Array:
        """Return the class index of each superpixel of the image."""
        planes = self.scores_in(features.whole_box, features.image.shape, features.working_shape)
        return np.asarray(features.superpixels().means(planes).argmax(axis=0))

    def patched_scores(self, image_shape: tuple[int, ...]) -> Floats:
        """Return the log-odds with the patches written into them, at their own size."""
        scores = self.scores.copy() if self.patches else self.scores
        for patch in self.patches:
            sides = zip(slices_of(patch.box), image_shape, scores.shape[1:], strict=True)
            ends = [
                covering(np.array([at.start, at.stop - 1]), full, small)
                for at, full, small in sides
            ]
            planes = scores[:, *(slice(first, last + 1) for first, last in ends)]
            reach = resize_ids(patch.reach, planes.shape[1:])
            for plane, patched in zip(planes, patch.scores, strict=True):
                np.copyto(plane, resize_ids(patched, plane.shape), where=reach)
        return scores

    def scores_in(self, box: Box, image_shape: tuple[int, ...], shape: tuple[int, ...]) -> Floats:
        """Return the log-odds in a box of the image, as planes of some shape."""
        if self.exact is not None:
            return _odds_of_mask(resize_ids(self.exact[slices_of(box)], shape), len(self.scores))
        sides = zip(slices_of(box), shape, image_shape, self.scores.shape[1:], strict=True)
        cells = [
            covering(
                span.start + covering(np.arange(size), size, span.stop - span.start), full, small
            )
            for span, size, full, small in sides
        ]
        return np.array([plane[np.ix_(*cells)] for plane in self.scores])


def initial_estimate(context: Context) -> Estimate:
    """Add up the evidence of the initial strokes and any outline, and of SAM."""
    prompts = context.prompts
    features = context.features
    if prompts.rough is not None and prompts.is_exact:
        small = resize_ids(prompts.rough, features.working_shape)
        return Estimate(_odds_of_mask(small, len(prompts.classes)), exact=prompts.rough)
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


def _odds_of_mask(labels: Array, class_count: int) -> Floats:
    return np.equal.outer(np.arange(class_count), labels) * np.float32(_EXACT_ODDS)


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
