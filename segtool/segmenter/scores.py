"""The first answer: log-odds on the superpixels, from outlines and the leading strokes."""

import math
from functools import cache

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import resize_ids
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.refine.affinities import Affinities
from segtool.refine.rounds import refined_scores
from segtool.refine.strokes import DAB, without_dabs
from segtool.refine.weights import FITTED, Weights, networks_for
from segtool.segmenter.model import fit
from segtool.segmenter.samples import superpixel_samples

_OUT = 8.0  # The log-odds against an object outside its box.
_MODEL_DAB = 0.025  # A model learns more from a short stroke, and is less easily misled by one.


def first_answer(
    features: ImageFeatures, prompts: Prompts, counts: Floats, settings: Settings, weights: Weights
) -> tuple[Floats, Bools]:
    """Return the scores from any outline and the leading strokes, and which scribbles those are."""
    superpixels, ids = features.superpixels(), prompts.classes.ids
    scores, leading = np.zeros(counts.shape, np.float32), prompts
    if prompts.is_outlined():
        scores, objects = _from_outlines(features, prompts), prompts.classes.objects()
        # An outline says where the object is. Only strokes can tell several objects in a box apart.
        if prompts.rough is not None or counts[objects].any(axis=1).sum() < 2:
            return scores, np.zeros(counts.shape, bool)
        leading = prompts.only(objects[:, None] & (counts > 0), superpixels.ids)
    else:
        scores[~counts.any(axis=1)] = -_OUT  # Such a class lies wholly on something thin.
        if counts.any(axis=1).sum() < 2:
            return scores, np.zeros(counts.shape, bool)
    # A dab teaches what to look for everywhere if look-alikes are wanted.
    dab = DAB if settings.pretrained is None else _MODEL_DAB
    all_lead = settings.keep_unmarked_regions or features.image.is_volume
    own = leading = leading if all_lead else without_dabs(leading, dab)
    if leading is not prompts or not counts.any(axis=1).all():
        own, counts = (
            leading.scribbles_alone(),
            leading.counts_in(superpixels.ids, superpixels.count),
        )
    rows = [ids.index(each) for each in own.classes.ids]
    learned = fit([(features, own)], settings).scorer(superpixel_samples(features, settings)).T
    found = refined_scores(superpixels, counts[rows], learned, settings, weights)
    scores[rows] += found - found.max(axis=0) * prompts.is_outlined()
    return scores, counts > 0


def kept_rough(features: ImageFeatures, rough: Array, classes: int) -> Floats:
    """Return the scores of a rough mask that is taken as it is."""
    small = resize_ids(rough, features.working_shape)
    return _OUT / 2 * features.superpixels().means(np.arange(classes)[:, None, None] == small)


def affinities_of(features: ImageFeatures) -> Affinities:
    """Return the image's affinities, which are made once."""
    return features.kept("affinities", lambda: Affinities(features.superpixels(), FITTED))


def outline_of(features: ImageFeatures, prompts: Prompts, k: int) -> Bools:
    """Return where the rough mask has class k, or else the box, at the working size."""
    if prompts.rough is not None:
        return np.asarray(resize_ids(prompts.rough, features.working_shape) == k)
    assert prompts.box is not None
    return _covered(prompts.box, features)


def _from_outlines(features: ImageFeatures, prompts: Prompts) -> Floats:
    from segtool.refine.outlines import Outline, palettes_of  # It needs ndimage, a slow import.

    affinities, objects = affinities_of(features), prompts.classes.objects()
    palettes = features.kept("palettes", lambda: palettes_of(affinities))
    networks = networks_for("box" if prompts.rough is None else "rough")

    @cache
    def odds_of(k: int) -> Floats:
        inside = outline_of(features, prompts, k)
        if not inside.any():  # The class has only strokes.
            return np.full(affinities.superpixels.count, -_OUT, np.float32)
        return Outline(affinities, inside, palettes).odds(networks)

    scores = np.zeros((len(objects), affinities.superpixels.count), np.float32)
    for k in np.flatnonzero(objects).tolist():
        scores[k] = odds_of(0 if prompts.rough is None else k)
    if prompts.box is not None:
        outside = affinities.superpixels.means(_covered(prompts.box, features)[None])[0] == 0
        scores[np.ix_(objects, outside)] = -_OUT
    return scores


def _covered(box: Box, features: ImageFeatures) -> Bools:
    inside = np.zeros(features.working_shape, bool)
    corners = features.working_scale * box
    inside[int(corners[1]) : math.ceil(corners[3]), int(corners[0]) : math.ceil(corners[2])] = True
    return inside
