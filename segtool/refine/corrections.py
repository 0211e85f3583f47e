"""How far a correction reaches.

A correction that agrees with the estimate changes nothing. From one that contradicts it, its class
grows as far as a small network finds that the same error goes on. So a correction changes only what
is joined to it, and only towards its own class.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segtool.core.arrays import TINY, Bools, Floats
from segtool.core.scores import log_odds, margins_of, softmax
from segtool.refine.appearance import examples_of, squared_distances
from segtool.refine.cues import Cues
from segtool.refine.distances import Distances
from segtool.refine.fitted import WEIGHTS
from segtool.refine.graph_cut import cut_rounds

# The factor on the pairwise weights.
_SMOOTHNESS = 0.5
# Log-odds against any change: a correction that stops short is better than one that spills.
_CAUTION = 0.3
# The network's log-odds are cut off here, so that the neighbours can still overrule a superpixel.
_MAX_ODDS = 5
# Log-odds of what the class already holds. It draws the cut towards itself, as a neighbour would.
_HELD_ODDS = 1
# A class holds a superpixel whole, and cannot gain it, from this share on.
_WHOLE_SHARE = 0.9

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# The graph cut counts strokes in pixels. A hundredth of a superpixel stands for one here.
_PIXELS_PER_AREA = 100
# A class gets its stand-in for strokes from beyond this percentile of distance from the strokes.
_STAND_IN_PERCENTILE = 60
# Margins are divided by these before tanh: one to tell close calls apart, and one for clear ones.
_CLOSE_MARGIN = 4
_CLEAR_MARGIN = 16
# These are added before a logarithm: to a stroke's area in superpixels, to a squared distance in
# appearance, to a share of the image, and to a class's area in superpixels.
_MIN_STROKE_AREA = 0.01
_MIN_SQUARED_DISTANCE = 1e-4
_MIN_SHARE = 0.003
_MIN_CLASS_AREA = 5


@dataclass(frozen=True)
class CorrectionProblem:
    """An estimate and the strokes on it. Each array is (classes, n).

    Attributes:
        scores: The estimate's log-odds.
        shares: The share of each superpixel that its labels give each class.
        initial: The area of the initial strokes in each superpixel.
        corrections: Likewise, of the corrections.
        contradictions: Likewise, of their pixels that are to be put right here.
    """

    distances: Distances
    scores: Floats
    shares: Floats
    initial: Floats
    corrections: Floats
    contradictions: Floats

    @cached_property
    def held(self) -> Bools:
        """Tell which superpixels the estimate mostly gives each class."""
        return np.asarray(np.arange(len(self.shares))[:, None] == self.shares.argmax(axis=0))

    @cached_property
    def contradicting(self) -> Bools:
        """Tell where each class has a correction on another class."""
        return self.contradictions > 0

    def corrected_classes(self) -> list[int]:
        """Return those that have such a correction."""
        return np.flatnonzero(self.contradicting.any(axis=1)).tolist()

    @cached_property
    def can_gain(self) -> Bools:
        """Tell where there is anything left for each class to gain."""
        return (self.shares < _WHOLE_SHARE) | self.contradicting

    @cached_property
    def recut_margins(self) -> Floats:
        """Return the margins of a graph cut on all strokes: often right, at times far off.

        The estimate says which class surrounds the others, and where that class is surest. Were the
        cut to infer either, one click near the frame could flood the image.
        """
        superpixels = self.distances.superpixels
        counts = _PIXELS_PER_AREA * (self.initial + self.corrections)
        has_stroke = np.asarray(counts.any(axis=0))
        needs_stand_in = self.initial.sum(axis=1) == 0
        needs_stand_in[superpixels.frame_class(self.shares.argmax(axis=0))] = True
        for k in np.flatnonzero(self.held.any(axis=1) & needs_stand_in).tolist():
            counts[k] += self._stand_in_for_strokes(k, has_stroke)
        present = np.flatnonzero(counts.any(axis=1))
        margins = np.full_like(self.scores, -_CLEAR_MARGIN)
        if len(present) > 1:
            surrounding = superpixels.frame_class(self.shares[present].argmax(axis=0))
            probabilities = softmax(self.scores[present])
            solvers = self.distances.solvers
            cues = Cues(superpixels, counts[present], probabilities, WEIGHTS, solvers)
            *_, (scores, _) = cut_rounds(cues, 1, surrounding)
            margins[present] = margins_of(scores)
        return margins

    def _stand_in_for_strokes(self, k: int, has_stroke: Bools) -> Bools:
        """Return the surest part of a class, far from any stroke."""
        margins = margins_of(self.scores)[k]
        (distance,) = self.distances.geodesic(has_stroke)
        region = self.held[k].copy()
        region &= distance >= np.percentile(distance[region], _STAND_IN_PERCENTILE)
        return np.asarray(region & (margins >= np.median(margins[region])))


def gained_superpixels(
    problem: CorrectionProblem, k: int, network_odds: Floats, smoothness: float
) -> Bools:
    """Return what class k gains, given the network's log-odds on its `correction_cues`."""
    odds = (network_odds - _CAUTION).clip(-_MAX_ODDS, _MAX_ODDS)
    odds = np.where(problem.can_gain[k], odds, _HELD_ODDS).astype(np.float32)
    odds = problem.distances.smoothed(odds, _SMOOTHNESS * smoothness)
    return _joined_to_corrections(problem, k, odds > 0)


def _joined_to_corrections(problem: CorrectionProblem, k: int, wanted: Bools) -> Bools:
    """Return the wanted superpixels that are new to class k, and joined to its corrections."""
    graph = problem.distances.superpixels.graph
    corrections = problem.contradicting[k] & (wanted | problem.held[k])
    # A change does not creep along the class's own border, where it holds most of each superpixel.
    is_joined = graph.attached((wanted & ~problem.held[k]) | corrections, corrections)
    is_joined |= graph.grown(is_joined) & problem.held[k]
    return np.asarray(wanted & problem.can_gain[k] & is_joined)


class _NearestCorrection:
    """Relates each superpixel to the nearest of one class's contradicting corrections."""

    def __init__(self, problem: CorrectionProblem, k: int) -> None:
        superpixels = problem.distances.superpixels
        examples = examples_of(problem.contradicting[k])
        nearest = examples[squared_distances(superpixels.positions, examples).argmin(axis=0)]
        self._numbers = superpixels.graph.parts(problem.contradicting[k])
        self._nearest_number = self._numbers[nearest]
        self._areas = problem.contradictions[k]
        self.area = self._sum(self._areas)

    def mean(self, values: Floats) -> Floats:
        """Return, for each superpixel, the mean of some values under its nearest correction."""
        return self._sum(self._areas * values) / self.area

    def _sum(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._numbers, values)[self._nearest_number])


def correction_cues(problem: CorrectionProblem, k: int) -> Floats:
    """Return (cues, n): what tells whether a superpixel shares the error under k's corrections."""
    nearest = _NearestCorrection(problem, k)
    cues = [
        *_stroke_cues(problem, k, nearest),
        *_estimate_cues(problem, k, nearest),
        *_recut_cues(problem, k, nearest),
        *_error_cues(problem, k, nearest),
    ]
    return np.array(np.broadcast_arrays(*cues), np.float32)


def _stroke_cues(problem: CorrectionProblem, k: int, nearest: _NearestCorrection) -> list[Floats]:
    """How a superpixel relates to the corrections, and to the strokes of the rival classes."""
    distances = problem.distances
    superpixels = distances.superpixels
    held = problem.held[k]
    strokes = problem.initial + problem.corrections
    rival_areas = np.delete(strokes, k, axis=0).sum(axis=0)
    rivals = rival_areas > 0
    rival_corrections = np.asarray(np.delete(problem.corrections, k, axis=0).any(axis=0))

    # A superpixel that a correction only grazes says little.
    coverage = np.minimum(strokes[k] / superpixels.areas, 1)
    core = problem.contradicting[k] & (coverage >= nearest.mean(coverage))
    core = core if core.any() else problem.contradicting[k]

    frame = superpixels.frame[0]
    rival_frame = (frame > 0) & (frame @ held < frame.sum() / 2)
    colour_steps = np.array([feature - nearest.mean(feature) for feature in distances.appearance])
    from_core, from_rivals, from_held = distances.geodesic(core, rivals, held)
    also_at_correction = [
        coverage,
        from_rivals,
        from_held,
        distances.in_space(rivals),
        distances.in_appearance(rivals),
    ]
    # The more corrections there are, the smaller each error tends to be.
    corrected = problem.corrections > 0
    numbers = [len(np.unique(superpixels.graph.parts(row)[row])) for row in corrected]
    return [
        *also_at_correction,
        *map(nearest.mean, also_at_correction),
        from_core,
        distances.in_space(core),
        distances.in_space(rival_corrections),
        distances.in_appearance(core),
        distances.in_appearance((strokes[k] > 0) & held),
        np.log((colour_steps**2).sum(axis=0) + _MIN_SQUARED_DISTANCE) / 2,
        distances.random_walk(core, rivals | rival_frame),
        distances.random_walk(core | held, rivals),
        np.minimum(rival_areas / superpixels.areas, 1),
        np.log(nearest.area + _MIN_STROKE_AREA),
        np.log(numbers[k]),
        np.log(sum(numbers) - numbers[k] + 1),
    ]


def _estimate_cues(problem: CorrectionProblem, k: int, nearest: _NearestCorrection) -> list[Floats]:
    """What the estimate says about class k, at a superpixel and in the whole image."""
    superpixels = problem.distances.superpixels
    held = problem.held[k]
    margin = np.tanh(margins_of(problem.scores)[k] / _CLOSE_MARGIN)
    to_boundary = problem.distances.in_space(superpixels.graph.boundary(held))
    share = superpixels.areas @ held / superpixels.areas.sum()
    frame = superpixels.frame[0]
    return [
        margin,
        nearest.mean(margin),
        to_boundary,
        nearest.mean(to_boundary),
        np.log(share + _MIN_SHARE),
        np.log(1 - share + _MIN_SHARE),
        frame @ held / frame.sum(),
    ]


def _error_cues(problem: CorrectionProblem, k: int, nearest: _NearestCorrection) -> list[Floats]:
    """Whether a correction only grazes an error, and how much of its colour each side holds."""
    distances = problem.distances
    areas = distances.superpixels.areas
    shares = problem.shares[k]
    contradictions = problem.contradictions[k]
    sides = np.array([shares, 1 - shares], np.float32) * areas
    by_colour = [log_odds(model.class_shares(sides)[0]) for model in distances.appearance_models]
    drawn = np.maximum(problem.corrections[k], contradictions) + TINY**2
    return [
        np.full_like(shares, len(distances.superpixels.positions) == 3),
        shares,
        nearest.mean(shares),
        np.minimum(contradictions / areas, 1),
        nearest.mean(contradictions / drawn),
        *by_colour,
        *map(nearest.mean, by_colour),
    ]


def _recut_cues(problem: CorrectionProblem, k: int, nearest: _NearestCorrection) -> list[Floats]:
    """What a graph cut on all strokes would give class k."""
    superpixels = problem.distances.superpixels
    areas = superpixels.areas
    margins = problem.recut_margins[k]
    gained = _joined_to_corrections(problem, k, margins > 0)
    depth = problem.distances.in_space(superpixels.graph.boundary(~gained))
    smaller_side = min(areas @ problem.held[k], areas @ ~problem.held[k])
    return [
        np.tanh(margins / _CLEAR_MARGIN),
        np.tanh(margins / _CLOSE_MARGIN),
        gained.astype(np.float32),
        np.log((areas @ gained + 1) / (smaller_side + _MIN_CLASS_AREA)),
        depth * gained,
        nearest.mean(depth),
    ]
