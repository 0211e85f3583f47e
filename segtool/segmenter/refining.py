"""The default way to a mask: a first answer on superpixels, corrections, and then the edges."""

import zlib
from dataclasses import replace

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.image import Image
from segtool.core.prompts import Prompts, slices_of, with_scribbles
from segtool.core.resample import pooled, shrink
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.features.region_graph import RegionGraph
from segtool.refine.corrections import contradicting
from segtool.refine.edges import EdgeRules, edge_fit, enlarge
from segtool.refine.thin import followed, thin_strokes
from segtool.refine.weights import FITTED, Weights
from segtool.segmenter.correcting import correct
from segtool.segmenter.defaults import REFINEMENT
from segtool.segmenter.prediction import Prediction, Softened
from segtool.segmenter.scores import first_answer, kept_rough
from segtool.segmenter.windows import MOST_OF_IT, window_for

_ON_EDGES, _NEARLY = 1.25, 0.7
_MODEL_ZOOM = 0.02  # Of the image. Only so small a window is worth encoding by itself.


def features_for(image: Image, settings: Settings) -> ImageFeatures:
    """Prepare an image for some settings."""
    return ImageFeatures(image, settings.values.get("refine.regions", REFINEMENT["refine.regions"]))


def oriented(features: ImageFeatures, settings: Settings) -> tuple[int, ImageFeatures]:
    """Return the turns and the features to segment. A pretrained model needs them upright."""
    return features.standard() if settings.refine and settings.pretrained is None else (0, features)


def refine(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    level: int = 0,
    weights: Weights = FITTED,
    rules: EdgeRules = EdgeRules(),
) -> Prediction:
    """Turn the image, close in on any small outline, and refine."""
    turns, features = oriented(features, settings)
    prompts = prompts.turned(turns)
    if features.image.is_volume:
        found = _refined_volume(features, prompts, settings, weights, rules)
    elif window := window_for(
        features, prompts, _MODEL_ZOOM if settings.pretrained else MOST_OF_IT
    ):
        part = _refined(
            features.part(window), prompts.part(window), settings, level, weights, rules
        )
        found = part.pasted(
            slices_of(window, level),
            prompts.at_level(level),
            int(prompts.classes.objects().argmin()),
        )
    else:
        found = _refined(features, prompts, settings, level, weights, rules)
    return found.boxed(prompts.box, level).within(features.image.valid, level).turned(-turns)


def _refined(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    level: int,
    weights: Weights,
    rules: EdgeRules,
) -> Prediction:
    """Find a first answer, correct it, and bring it to pixels."""
    superpixels, thick = features.superpixels(), prompts
    if thin := thin_strokes(features, prompts):
        thick = prompts.only(~thin.under, superpixels.ids)
    counts, labels = thick.counts_in(superpixels.ids, superpixels.count), None
    if prompts.rough is not None and _is_right(features, prompts, settings, weights, rules):
        scores, first = (
            kept_rough(features, prompts.rough, len(counts)),
            np.zeros(counts.shape, bool),
        )
        labels = with_scribbles(prompts.rough[:: 1 << level, :: 1 << level], thick.at_level(level))
    else:
        scores, first = first_answer(features, thick, counts, settings, weights)
    planes, corrections = scores.take(superpixels.ids, axis=1), thick
    if settings.pretrained is not None and labels is None:
        from segtool.pretrained.fusion import with_model  # The default imports none of it.

        planes = with_model(features, thick, thick.only(first, superpixels.ids), planes, settings)
        scores = superpixels.means(shrink(planes, superpixels.ids.shape))
        counts = counts * (first | _far_from_own(superpixels.graph, scores))
        corrections = thick.only(counts > 0, superpixels.ids)
    if labels is None:
        labels = enlarge(planes, features.pyramid[level:], thick.at_level(level), rules)
    if contradicting(scores, counts, first).any():
        correct(labels, planes, features, corrections, scores, counts, first, level, rules)
    if thin:
        labels = with_scribbles(labels, pooled(followed(features, prompts, thin), 1 << level))
    return Prediction(
        labels, prompts.classes, prompts.at_level(level), Softened(planes, labels.shape)
    )


def _refined_volume(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    weights: Weights,
    rules: EdgeRules,
) -> Prediction:
    """Close in on the objects, decide their voxels, and add what is thin."""
    from segtool.segmenter.close_up import CloseUp  # It needs ndimage, a slow import.

    thin, thick = thin_strokes(features, prompts), prompts
    if thin:
        thick = prompts.only(~thin.under, features.superpixels().ids)
    near = CloseUp.of(features, thick, settings, weights)
    found = near.prediction(rules).pasted(slices_of(near.window), prompts.scribbles, near.rest)
    if thin:
        found = replace(
            found, labels=with_scribbles(found.labels, followed(features, prompts, thin))
        )
    return found


def _far_from_own(graph: RegionGraph, scores: Floats) -> Bools:
    """Tell where a dab would lie well outside its class, so that the model has ignored it."""
    held = np.arange(len(scores))[:, None] == scores.argmax(axis=0)
    return ~np.array([graph.grown(graph.grown(graph.grown(own))) for own in held])


def _is_right(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    weights: Weights,
    rules: EdgeRules,
) -> bool:
    """Tell whether the rough mask lies on edges: plainly, or nearly as well as it would snapped."""
    rough, levels, superpixels = (
        np.ascontiguousarray(prompts.rough),
        features.pyramid[0],
        features.superpixels(),
    )

    def decide() -> bool:
        if (own := edge_fit(rough, levels)) > _ON_EDGES:
            return True
        counts = np.zeros((len(prompts.classes), superpixels.count))
        planes = first_answer(features, prompts, counts, settings, weights)[0].take(
            superpixels.ids, axis=1
        )
        snapped = enlarge(planes, features.pyramid, np.zeros_like(rough), rules)
        return own - 1 > _NEARLY * max(edge_fit(snapped, levels) - 1, 0.1)

    return features.kept((zlib.crc32(rough.data), prompts.box), decide)
