"""Fit the network for corrections, and write segtool/refine/networks/correction.json.

    python -m training.fit_correction DATA [--seed 0]

A simulated user corrects each photo under today's network, and the new one learns from the states
that this leads to (DAgger; Ross, Gordon and Bagnell 2011).
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import TINY, Array
from segtool.core.prompts import slices_of
from segtool.core.resample import covering, resize_ids
from segtool.interactive.context import Window
from segtool.interactive.corrections import correction_problem
from segtool.interactive.evidence import initial_estimate
from segtool.interactive.windows import window_on_objects
from segtool.learn.network import Network
from segtool.refine.corrections import CorrectionProblem, corrected_scores, correction_cues
from segtool.refine.fitted import NETWORKS_FOLDER, network_for
from training import protocols, users, variations
from training.parallel import parallel_map
from training.perceptron import Rows, fit_network, some_rows
from training.sets import Case
from training.storing import origin, write_network

HIDDEN = (24, 12)
MEMBERS = 4
_PASSES = 2
_CORRECTIONS = 5
_ROWS_PER_CORRECTION = 250
# A wrongly gained pixel counts this many times as much when its correction was harmful.
_HARM_PENALTY = 3.0
# Rows are weighed by 1 over this less the IoU, so that late corrections count as much as early
# ones.
_IOU_OFFSET = 1.15
# As a share of the window. A smaller object counts as if it had this size.
_MIN_OBJECT_SHARE = 0.004
# Rows are drawn more often within about this share of the image's side from the correction,
_NEAR = 0.1
# and those that are far away and need no change at this rate.
_FAR_INTEREST = 0.05


@dataclass(frozen=True)
class Example:
    """An initial estimate in the window of its corrections.

    Attributes:
        truth: k + 1 for class k, and 0 where it is not scored.
        shares: (classes, n), the share of the window that each class has in each superpixel.
        objects: The classes that IoU is taken over.
    """

    problem: CorrectionProblem
    truth: Array
    shares: Array
    objects: list[int]

    def iou(self, labels: Array) -> float:
        """Score the superpixels' labels."""
        scored = self.shares.sum(axis=0)
        ious = []
        for k in self.objects:
            intersection = self.shares[k] @ (labels == k)
            union = self.shares[k].sum() + scored @ (labels == k) - intersection
            ious.append(intersection / max(union, TINY))
        return float(np.mean(ious))


def example_of(case: Case, rng: Generator) -> Example:
    """Return an initial estimate from strokes or, now and then, from an outline."""
    if case.truth.max() == 2 and rng.random() < 0.15:
        prompts = (users.loose_box if rng.random() < 0.7 else users.rough_mask)(case, rng)
    elif case.scribbles.any() and rng.random() < 0.8:
        prompts = case.prompts()
    else:
        prompts = variations.redrawn(case, rng).prompts()
    context, truth = users.window_of(case, prompts)
    estimate = initial_estimate(context)
    # The product's window also holds the corrections, which will lie in the true objects.
    with_truth = replace(context, prompts=replace(context.prompts, scribbles=truth))
    box = window_on_objects(estimate, with_truth).box
    window_context = context.crop(Window(box))
    problem = correction_problem(estimate, box, context, window_context)
    truth = np.ascontiguousarray(truth[slices_of(box)])
    classes = context.prompts.classes
    shares = users.class_shares(problem.distances.superpixels, truth, classes)
    objects = [classes.ids.index(1)] if len(classes) == 2 else list(range(len(classes)))
    return Example(problem, truth, shares, objects)


def rows_of(case: Case, rng: Generator, network: Network) -> list[Rows]:
    """Play a user: clicks near edges that are each made alone, and a sequence of corrections."""
    example = example_of(case, rng)
    start = example.problem
    truth = example.truth
    ids = start.distances.superpixels.ids
    rows: list[Rows] = []

    def correct(
        problem: CorrectionProblem, before: Array, stroke: Sequence[tuple[int, ...]]
    ) -> tuple[CorrectionProblem, Array]:
        k = int(truth[stroke[0]]) - 1
        problem = _with_stroke(problem, k, stroke, truth, rng)
        after = corrected_scores(problem, network, smoothness=1).argmax(axis=0)
        if problem.contradicting[k].any():
            rows.append(_rows_of_correction(example, problem, k, (before, after), rng))
        return problem, after

    labels = start.scores.argmax(axis=0)
    if truth.all() or len(example.objects) == 1:
        for place in protocols.near_edges(truth, rng):
            correct(start, labels, [place])
    problem = start
    for _ in range(_CORRECTIONS):
        small_place = protocols.deepest_in_largest_error(
            labels[ids] + 1, resize_ids(truth, ids.shape)
        )
        if small_place is None:
            break
        place = covering(np.array(small_place), np.array(ids.shape), np.array(truth.shape))
        # Now and then the correction is a short stroke, which may start anywhere in the error.
        line = np.arange(rng.choice([1, 1, 1, 4, 8]))[:, None] * rng.normal(0, 3, 2) + place
        points = map(tuple, line.clip(0, np.subtract(truth.shape, 1)).astype(int).tolist())
        stroke = [point for point in points if truth[point] == truth[*place]]
        problem, labels = correct(problem, labels, stroke)
    return rows


def _with_stroke(
    problem: CorrectionProblem,
    k: int,
    stroke: Sequence[tuple[int, ...]],
    truth: Array,
    rng: Generator,
) -> CorrectionProblem:
    superpixels = problem.distances.superpixels
    radius = protocols.RADIUS * rng.choice([0.6, 1, 1, 1, 1.6])
    drawn = Case("", truth, np.zeros_like(truth), truth)
    for place in stroke:
        drawn = protocols.with_click(drawn, place, radius)
    under_stroke = resize_ids(superpixels.ids, truth.shape)[drawn.scribbles > 0]
    corrections = problem.corrections.copy()
    pixel_area = superpixels.areas.sum() / truth.size
    corrections[k] += pixel_area * np.bincount(under_stroke, minlength=superpixels.count)
    return replace(problem, corrections=corrections)


def _rows_of_correction(
    example: Example,
    problem: CorrectionProblem,
    k: int,
    labels: tuple[Array, Array],
    rng: Generator,
) -> Rows:
    """`labels` are those before the newest correction, and after it."""
    before, after = labels
    scored = example.shares.sum(axis=0)
    targets = example.shares[k] / np.maximum(scored, TINY**2)
    object_share = max(example.shares[example.objects].sum(axis=1).mean(), _MIN_OBJECT_SHARE)
    weights = scored * ~problem.held[k] / object_share / (_IOU_OFFSET - example.iou(before))
    if example.iou(after) < example.iou(before) - protocols.HARM / 2:
        weights = weights * np.where((after == k) & (targets < 0.5), _HARM_PENALTY, 1)
    distance = np.exp(problem.distances.in_space(problem.contradicting[k]))
    interest = _FAR_INTEREST + targets + (after == k) + np.exp(-distance / _NEAR)
    rows = Rows(correction_cues(problem, k).T, targets, weights)
    return some_rows(rows, interest, _ROWS_PER_CORRECTION, rng)


def fit_correction(cases: list[Case], rng: Generator) -> Network:
    """Each pass draws new prompts, plays with the newest network, and fits on all rows so far."""
    network = network_for("correction")
    rows = []
    for _ in range(_PASSES):
        for case_rows in parallel_map(partial(rows_of, network=network), cases, rng):
            rows += case_rows
        network = fit_network(rows, HIDDEN, MEMBERS, rng)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_correction DATA --seed {given.seed}"
    made_by = origin(command, users.SOURCES, given.seed)
    rng = np.random.default_rng(given.seed)
    network = fit_correction(users.fitting_cases(given.data, rng), rng)
    write_network(NETWORKS_FOLDER / "correction.json", network, made_by)
