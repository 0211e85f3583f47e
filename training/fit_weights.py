"""Fit the refinement's weights, starting from today's, and write segtool/refine/weights.json.

python -m training.fit_weights DATA [--steps 100] [--seed 0] [-o WEIGHTS_FILE]
"""

import argparse
import itertools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import autograd
import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.scores import softmax
from segtool.refine.cues import Cues
from segtool.refine.fitted import WEIGHTS, WEIGHTS_FILE, Weights
from segtool.refine.graph_cut import OVERCONFIDENCE, cut_rounds
from training import sets
from training.examples import Reduced, examples_of
from training.gradients import DifferentiableSolvers
from training.storing import origin, write

# The weights start near an optimum, so the rate is small. A larger one only adds noise.
_RATE = 0.004
_WARM_UP_STEPS = 10
# Adam's decay of the mean and of the square, and what keeps its division finite.
_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.99
_MIN_GRADIENT = 1e-3
# No image's gradient is longer than this, so that none dominates.
_MAX_GRADIENT = 0.6
# The weights in the loss, beside 1 for the missed IoU: of the logarithm of the cross-entropy, of
# the error that a correcting stroke leaves, and of the IoU of each earlier round.
_ENTROPY_WEIGHT = 0.03
_UNCORRECTED_WEIGHT = 0.15
_EARLY_WEIGHT = 0.1
# Images of each kind in one step.
BATCH = {"weizmann": 4, "grabcut-1": 1, "grabcut-2": 3, "voc": 1, "graz": 1}
BATCH |= {"redrawn": 1, "cropped": 1, "grey": 1, "phantom": 2, "corrected": 1}
BATCH |= {"clicked": 1, "plain": 2}


def forward(weights: Weights, example: Reduced) -> list[Any]:
    """Return the scores after each round."""
    solvers = DifferentiableSolvers(example.superpixels.graph)
    cues = Cues(example.superpixels, example.counts, example.learner_scores, weights, solvers)
    return [scores for scores, _ in cut_rounds(cues, smoothness=1)]


def soft_iou(probabilities: Array, truth: Array) -> Any:
    """Return IoU as it is scored, with probabilities in place of classes."""
    common = np.sum(probabilities * truth, axis=1)
    each = common / (np.sum(probabilities * truth.sum(axis=0) + truth, axis=1) - common + 1e-9)
    return each[0] if len(truth) == 2 else np.mean(each)


def loss_of(weights: Weights, example: Reduced) -> Any:
    """Return missed IoU, with a little cross-entropy so that bad misses still have a slope."""
    *early, scores = forward(weights, example)
    sharp = softmax(scores)
    soft = softmax(scores / OVERCONFIDENCE)
    entropy = -np.sum(example.truth * np.log(soft + 1e-4))
    uncorrected = np.sum(example.to_correct * (1 - softmax(scores / 2)))
    missed = 1 - soft_iou(sharp, example.truth)
    return (
        missed
        + _ENTROPY_WEIGHT * np.log(entropy + 0.02)
        + _UNCORRECTED_WEIGHT * uncorrected
        - _EARLY_WEIGHT * sum(soft_iou(softmax(guess), example.truth) for guess in early)
    )


def _mapped(weights: Weights, change: Callable[[Any, bool], Any]) -> Weights:
    """Apply change(value, positive) to each weight in turn. Only a cue's may be negative."""

    def visit(value: Any, positive: bool) -> Any:
        if isinstance(value, dict):
            return {key: visit(part, False) for key, part in value.items()}
        if isinstance(value, list):
            return [visit(part, positive) for part in value]
        return change(value, positive)

    return Weights(**{key: visit(value, True) for key, value in vars(weights).items()})


def as_vector(weights: Weights) -> Array:
    """Return all weights in a row, with the logarithm of those that must stay positive."""
    listed: list[float] = []
    _mapped(weights, lambda value, positive: listed.append(np.log(value) if positive else value))
    return np.array(listed)


def weights_at(point: Array) -> Weights:
    """Undo `as_vector`."""
    places = itertools.count()
    powers = np.exp(point)
    return _mapped(WEIGHTS, lambda _, positive: (powers if positive else point)[next(places)])


loss_and_gradient = autograd.value_and_grad(lambda point, each: loss_of(weights_at(point), each))


def descend(
    start: Weights, examples: dict[str, list[Reduced]], steps: int, rng: Generator
) -> Weights:
    """Run Adam with a falling rate."""
    point = as_vector(start)
    losses = []
    mean = 0 * point
    square = 0 * point
    for step in range(1, steps + 1):
        total = 0 * point
        for name, group in examples.items():
            for k in rng.choice(len(group), BATCH[name]):
                loss, gradient = loss_and_gradient(point.astype(np.float32), group[k])
                gradient = np.nan_to_num(gradient)
                total += gradient / max(np.linalg.norm(gradient) / _MAX_GRADIENT, 1)
                losses.append(loss)
        mean += (1 - _MEAN_DECAY) * (total - mean)
        square += (1 - _SQUARE_DECAY) * (total**2 - square)
        rate = _RATE * min(step / _WARM_UP_STEPS, 1) * (1 - (step - 1) / steps)
        point = point - rate * mean / (np.sqrt(square / (1 - _SQUARE_DECAY**step)) + _MIN_GRADIENT)
        if step % 50 == 0:
            print(f"step {step}: loss {np.mean(losses):.4f}", flush=True)
            losses.clear()
    return _mapped(weights_at(point), lambda value, _: float(f"{value:.3g}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS_FILE)
    given = parser.parse_args()
    command = f"python -m training.fit_weights DATA --steps {given.steps} --seed {given.seed}"
    sources = f"Every second image of {', '.join(sets.FOLDERS)}, and variations of them"
    made_by = origin(command, sources, given.seed) | {"start": "The weights of that commit"}
    rng = np.random.default_rng(given.seed)
    examples = examples_of(given.data, rng)
    weights = descend(WEIGHTS, examples, given.steps, rng)
    write(given.output, {"made_by": made_by, "weights": asdict(weights)})
