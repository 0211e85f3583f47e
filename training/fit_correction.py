"""Fit the network for corrections, and write segtool/refine/networks/correction.json.

    python -m training.fit_correction DATA [--seed 0]

A simulated user corrects each photo under today's network, and the new one learns from the states
that this leads to (DAgger; Ross, Gordon and Bagnell 2011).
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import TINY, Array
from segtool.core.prompts import slices_of
from segtool.core.resample import resize_ids
from segtool.interactive.context import Context
from segtool.interactive.correction_groups import Group
from segtool.interactive.corrections import apply_corrections, correction_problem, patch_of
from segtool.interactive.estimate import Estimate
from segtool.interactive.evidence import initial_estimate
from segtool.learn.network import Network
from segtool.refine.corrections import CorrectionProblem, correction_cues, gained_superpixels
from segtool.refine.fitted import NETWORKS_FOLDER, network_for
from training import protocols, users, variations, volume_variations
from training.parallel import parallel_map
from training.perceptron import Rows, fit_network, some_rows
from training.sets import Case
from training.storing import origin, write_network
from training.volumes import Stack

HIDDEN = (32, 16)
MEMBERS = 4
_PASSES = 2
_VOLUMES_PER_PASS = 90
_CORRECTIONS = 5
# How often each kind of prompt makes the initial estimate of one object.
_KINDS = {"strokes": 0.68, "box": 0.1, "rough mask": 0.04, "clicks": 0.12, "object strokes": 0.06}
# The share of photos with strokes that get simulated ones instead.
_REDRAWN_SHARE = 0.2
# The radii of the corrections, in pixels: points, the usual brush, and others.
_RADII = (0, 3, 5, 5, 5, 5, 5, 8)
_VOLUME_RADII = (0, 1.5, 2, 3, 3)
_ROWS_PER_CORRECTION = 250
# A wrongly gained pixel counts this many times as much when its correction was harmful.
_HARM_PENALTY = 3.0
# Rows are weighed by 1 over this less the IoU, so that late corrections count as much as early
# ones.
_IOU_OFFSET = 1.15
# As a share of the image. A smaller object counts as if it had this size.
_MIN_OBJECT_SHARE = 0.002
# Rows are drawn more often within about this share of the image's side from the correction,
_NEAR = 0.1
# and those that are far away and need no change at this rate.
_FAR_INTEREST = 0.05


@dataclass(frozen=True)
class State:
    """The scribbles so far, and the labels that they give."""

    scribbles: Array
    labels: Array


@dataclass(frozen=True)
class Growth:
    """How a class grew from its corrections in a window, whose labels were `before`."""

    k: int
    window: tuple[slice, ...]
    before: Array
    problem: CorrectionProblem
    cues: Array
    gained: Array


class Player:
    """Corrects one initial estimate as the pipeline does, and keeps rows of what it sees."""

    def __init__(self, context: Context, truth: Array, network: Network, rng: Generator) -> None:
        """`truth` is k + 1 for class k, and 0 where it is not scored."""
        self._context = context
        self._truth = truth
        self._network = network
        self._rng = rng
        self._estimate = initial_estimate(context)
        is_object = context.prompts.classes.objects()
        self._objects = np.flatnonzero(is_object).tolist()
        self.start = State(context.initial.scribbles, self._estimate.labels)
        self.rows: list[Rows] = []

    def iou(self, labels: Array) -> float:
        """Return the mean over the objects."""
        is_scored = self._truth > 0
        pairs = [((labels == k) & is_scored, self._truth == k + 1) for k in self._objects]
        return float(np.mean([(a & b).sum() / max((a | b).sum(), 1) for a, b in pairs]))

    def corrected(self, state: State, stroke: Sequence[tuple[int, ...]]) -> State:
        """Return the state after one more stroke of the true class."""
        truth = self._truth
        drawn = Case("", truth, np.zeros_like(truth), truth)
        radius = self._rng.choice(_RADII if truth.ndim == 2 else _VOLUME_RADII)
        for place in stroke:
            drawn = protocols.with_click(drawn, place, radius)
        scribbles = np.where(state.scribbles > 0, state.scribbles, drawn.scribbles)
        context = replace(
            self._context, prompts=replace(self._context.initial, scribbles=scribbles)
        )
        k = int(truth[stroke[0]]) - 1
        growths = []

        def make_patch(group: Group, estimate: Estimate, context: Context) -> Array:
            problem = correction_problem(group, estimate, context)
            gained = {}
            for each in problem.corrected_classes():
                cues = correction_cues(problem, each)
                gained[each] = gained_superpixels(problem, each, self._network(cues), smoothness=1)
                if each == k and drawn.scribbles[*group.pixels.T].any():
                    window = slices_of(group.box)
                    before = estimate.labels[window].copy()
                    growths.append(Growth(k, window, before, problem, cues, gained[k]))
            return patch_of(gained, problem, group, estimate, context)

        labels = apply_corrections(self._estimate, context, make_patch).labels
        ious = self.iou(state.labels), self.iou(labels)
        self.rows += [self._rows_of(growth, ious) for growth in growths]
        return State(scribbles, labels)

    def _rows_of(self, growth: Growth, ious: tuple[float, float]) -> Rows:
        """A row stands for those pixels of a superpixel that would change if it were gained."""
        k = growth.k
        problem = growth.problem
        gained = growth.gained
        superpixels = problem.distances.superpixels
        truth = self._truth[growth.window]
        would_change = (growth.before != k) & (truth > 0)
        planes = [would_change, would_change & (truth == k + 1)]
        small = np.array([resize_ids(plane, superpixels.ids.shape) for plane in planes])
        changing, rightly = superpixels.means(small)
        targets = rightly / np.maximum(changing, TINY)
        pixels = changing * problem.can_gain[k] * superpixels.areas / superpixels.areas.sum()
        object_size = np.isin(self._truth, np.add(self._objects, 1)).sum() / len(self._objects)
        object_size = max(object_size, _MIN_OBJECT_SHARE * self._truth.size)
        before, after = ious
        weights = pixels * truth.size / object_size / (_IOU_OFFSET - before)
        if after < before - protocols.HARM / 2:
            weights = weights * np.where(gained & (targets < 0.5), _HARM_PENALTY, 1)
        distance = np.exp(problem.distances.in_space(problem.contradicting[k]))
        interest = _FAR_INTEREST + targets + gained + np.exp(-distance / _NEAR)
        rows = Rows(growth.cues.T, targets, weights)
        return some_rows(rows, interest, _ROWS_PER_CORRECTION, self._rng)


def rows_of(
    case: Case | None, rng: Generator, make_volume: Callable[[Generator], Stack], network: Network
) -> list[Rows]:
    """Correct a photo or else a volume: by clicks that are each made alone, and in a sequence."""
    example = case or make_volume(rng)
    if case and (not case.scribbles.any() or rng.random() < _REDRAWN_SHARE):
        example = variations.redrawn(case, rng)
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    prompts = users.prompts_of(example, kind if example.truth.max() == 2 else "strokes", rng)
    context, truth = users.context_of(example, prompts)
    player = Player(context, truth, network, rng)
    state = player.start
    places = protocols.near_edges(truth, rng) + protocols.near_frame(truth, state.labels + 1, rng)
    for place in places:
        player.corrected(state, [place])
    for _ in range(_CORRECTIONS):
        place = protocols.deepest_in_largest_error(state.labels + 1, truth)
        if place is None:
            break
        state = player.corrected(state, _stroke_from(place, truth, rng))
    return player.rows


def _stroke_from(place: tuple[int, ...], truth: Array, rng: Generator) -> list[tuple[int, ...]]:
    """Return the points of a click or, now and then, of a short stroke within one slice."""
    step = np.append([0] * (truth.ndim - 2), rng.normal(0, 3 if truth.ndim == 2 else 1, 2))
    line = np.arange(rng.choice([1, 1, 1, 4, 8]))[:, None] * step + place
    points = map(tuple, line.clip(0, np.subtract(truth.shape, 1)).astype(int).tolist())
    return [point for point in points if truth[point] == truth[place]]


def fit_correction(data: Path, rng: Generator) -> Network:
    """Each pass draws new prompts, plays with the newest network, and fits on all rows so far."""
    items = [*users.fitting_cases(data, rng), *[None] * _VOLUMES_PER_PASS]
    make_volume = volume_variations.fitting_volumes(data)
    network = network_for("correction")
    rows = []
    for number in range(1, _PASSES + 1):
        play = partial(rows_of, make_volume=make_volume, network=network)
        rows += [part for parts in parallel_map(play, items, rng) for part in parts]
        network = fit_network(rows, HIDDEN, MEMBERS, rng)
        print(f"Fitted after pass {number}", flush=True)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_correction DATA --seed {given.seed}"
    made_by = origin(command, f"{users.SOURCES}; {volume_variations.SOURCES}", given.seed)
    network = fit_correction(given.data, np.random.default_rng(given.seed))
    write_network(NETWORKS_FOLDER / "correction.json", network, made_by)
