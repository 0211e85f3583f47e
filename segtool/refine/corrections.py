"""Corrections: short strokes change the mask only around themselves, and only towards their class.

The long strokes alone give a first answer, so a dab cannot flip an extent or the surrounding class.
A stroke that agrees with that answer changes nothing. From one that contradicts it, its class grows
as far as a small network finds that the same error reaches. No order of strokes comes into it.
"""

import math

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.scores import softmax
from segtool.learn.network import Network
from segtool.refine.affinities import Affinities
from segtool.refine.appearance import evenly, squares
from segtool.refine.cues import Cues
from segtool.refine.rounds import rounds
from segtool.refine.unary import margins_of
from segtool.refine.weights import FITTED

_SMOOTHNESS = 0.5
_CAUTION = 0.3  # Log-odds. A correction that stops short is better than one that spills.
_PLAIN, _APART = math.log(0.06), math.log(3)  # Distances in appearance: to the dab, and a ratio.
_LEAD = 1.5  # The least lead of a corrected class, so that the edges follow.


def corrected(
    affinities: Affinities,
    scores: Floats,
    again: Floats,
    counts: Floats,
    first: Bools,
    network: Network,
) -> Floats:
    """Return (classes, n) log-odds in which each contradicting stroke has mended its error.

    `again` is the second opinion.
    """
    labels, graph, result = scores.argmax(axis=0), affinities.superpixels.graph, scores.copy()
    for k, dabs in enumerate(contradicting(scores, counts, first)):
        if dabs.any():
            odds = network(correction_cues(affinities, scores, again, counts, first, k))
            odds += np.tanh(again[k] / 8) - _CAUTION
            # Photos seldom have one plain colour that no other class has, so the network doubts it.
            own = affinities.unlikeness(dabs)
            plain = (own < _PLAIN) & (
                affinities.unlikeness(counts.sum(axis=0) > counts[k]) > own + _APART
            )
            odds = np.where(plain & (again[k] > 0), np.maximum(odds, _LEAD), odds)
            # What is already the class's own draws the cut towards it, as a neighbour would.
            odds = np.where(labels == k, 1, odds.clip(-5, 5)).astype(np.float32)
            odds = affinities.cut(odds[None], _SMOOTHNESS)[0]
            gained = (odds > 0) & (labels != k)
            gained &= graph.attached(gained | dabs, dabs)
            lead = np.maximum(odds[gained], _LEAD)
            result[:, gained] = -lead
            result[k, gained] = lead
    return result


def second_opinion(affinities: Affinities, scores: Floats, counts: Floats) -> Floats:
    """Return each class's margin if all strokes led. That is often right, and at times far off."""
    counts, margins = 100 * counts, margins_of(scores)
    scribbled = counts.any(axis=0)
    for k in np.flatnonzero(~counts.any(axis=1)):
        # After an outline, its surest part stands in, where that is far from the other strokes.
        held, (far,) = (
            margins[k] >= min(margins[k].max(), 0),
            affinities.paths(np.asarray(scribbled)),
        )
        held &= far >= np.percentile(far[held], 60)
        counts[k] = held & (margins[k] >= np.median(margins[k][held]))
    cues = Cues(affinities.superpixels, counts, softmax(scores), FITTED, affinities.solvers)
    *_, (found, _) = rounds(cues, 1.0)
    return margins_of(found)


def contradicting(scores: Floats, counts: Floats, first: Bools) -> Bools:
    """Tell which scribbles, of those that did not give the scores, lie on another class."""
    others = np.arange(len(scores))[:, None] != scores.argmax(axis=0)
    return np.asarray((counts > 0) & ~first & others)


def correction_cues(
    affinities: Affinities, scores: Floats, again: Floats, counts: Floats, first: Bools, k: int
) -> Floats:
    """Return (cues, n): what tells whether a superpixel shares the error under class k's dabs."""
    superpixels, labels = affinities.superpixels, scores.argmax(axis=0)
    dabs, held = contradicting(scores, counts, first)[k], labels == k
    rival_counts = counts.sum(axis=0) - counts[k]
    rivals, lead = rival_counts > 0, np.tanh(margins_of(scores)[k] / 4)
    rival_dabs = np.asarray(np.delete((counts > 0) & ~first, k, axis=0).any(axis=0))
    cover = np.minimum(counts[k] / superpixels.areas, 1)
    some = evenly(np.flatnonzero(dabs), 100)
    nearest = some[squares(superpixels.positions, some).argmin(axis=0)]
    strokes = superpixels.graph.parts(dabs)

    def at_stroke(values: Floats) -> Floats:
        """Return the mean over the stroke that is nearest to each superpixel."""
        totals = np.bincount(strokes, counts[k] * dabs * values)[strokes[nearest]]
        return np.asarray(totals / np.bincount(strokes, counts[k] * dabs)[strokes[nearest]])

    core = dabs & (cover >= at_stroke(cover))  # A superpixel that a dab only grazes says little.
    core = core if core.any() else dabs
    paths = affinities.paths(core, rivals, held)
    depth, unlike_rivals = affinities.gap(affinities.rim(held)), affinities.unlikeness(rivals)
    tint = np.array([row - at_stroke(row) for row in affinities.looks])
    share = superpixels.areas @ held / superpixels.areas.sum()
    frame = superpixels.frame[0]
    offered, areas = (again[k] > 0) & ~held, superpixels.areas
    offered &= superpixels.graph.attached(offered | dabs, dabs)
    everywhere, thickness = np.ones(superpixels.count), affinities.gap(affinities.rim(~offered))
    # The more corrections there are, the smaller each error tends to be.
    each_class = [
        len(np.unique(superpixels.graph.parts(own)[own])) for own in (counts > 0) & ~first
    ]
    cues = [
        lead,
        at_stroke(lead),
        *paths,
        at_stroke(paths[1]),
        at_stroke(paths[2]),
        affinities.gap(core),
        affinities.gap(rivals),
        at_stroke(affinities.gap(rivals)),
        affinities.gap(rival_dabs),
        depth,
        at_stroke(depth),
        affinities.unlikeness(core),
        np.log((tint**2).sum(axis=0) + 1e-4) / 2,
        unlike_rivals,
        at_stroke(unlike_rivals),
        affinities.unlikeness((counts[k] > 0) & held),
        affinities.walk(core, rivals | (frame > 0) * (frame @ held < frame.sum() / 2)),
        affinities.walk(core | held, rivals),
        cover,
        at_stroke(cover),
        np.minimum(rival_counts / superpixels.areas, 1),
        np.log(np.bincount(strokes, counts[k] * dabs)[strokes[nearest]] + 0.01),
        np.log(share + 0.003) * everywhere,
        np.log(1.003 - share) * everywhere,
        frame @ held / frame.sum() * everywhere,
        np.tanh(again[k] / 16),
        np.tanh(again[k] / 4),
        offered,
        np.log((areas @ offered + 1) / (min(areas @ held, areas @ ~held) + 5)) * everywhere,
        thickness * offered,
        at_stroke(thickness),
        np.log(each_class[k]) * everywhere,
        np.log(sum(each_class) - each_class[k] + 1) * everywhere,
    ]
    return np.array(cues, np.float32)
