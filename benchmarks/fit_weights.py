"""Fit the spatial stage's weights on the tuning half of each set, starting from today's.

    python benchmarks/fit_weights.py DATA [--steps 600]

It prints the new values, to copy into segtool/pixels/weights.py. It needs autograd.
"""

import argparse
import itertools
import pprint
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import autograd
import autograd.numpy as traced
import gradients
import numpy as np
import sets

from segtool.core.arrays import Array
from segtool.core.prompts import marked_in
from segtool.features.superpixels import Regions
from segtool.refine.cues import Cues
from segtool.refine.rounds import rounds
from segtool.refine.weights import Weights
from segtool.segmenter.defaults import make_recipe
from segtool.segmenter.prediction import softmax
from segtool.segmenter.samples import Problem
from segtool.segmenter.segment import Constants, scene_for, solve

# Photos of each kind in one step.
BATCH = {"weizmann": 4, "grabcut-1": 1, "grabcut-2": 3, "voc": 1, "graz": 1}
BATCH |= {"redrawn": 1, "cropped": 1, "grey": 1, "phantom": 2, "corrected": 1}
BATCH |= {"clicked": 1, "plain": 2}


@dataclass(frozen=True)
class Example:
    """A case reduced to regions. `truth` is each class's share of the photo in each region."""

    regions: Regions
    seeds: Array
    learned: Array
    truth: Array
    to_mend: Array


def example_of(case: sets.Case, to_mend: Array | None = None) -> Example:
    """Do all that does not depend on the weights."""
    recipe, classes = make_recipe(), int(case.marks.max())
    scene = scene_for(case.photo, recipe)
    problem, regions = Problem(scene, case.marks, tuple(range(classes)), recipe), scene.regions()
    back = np.argsort(problem.order)
    learned = problem.learn()(problem.regional).T[back].astype(np.float32)
    truth = np.where(case.truth > classes, 0, case.truth)
    wrong = np.zeros_like(truth) if to_mend is None else truth * to_mend
    shares = [marked_in(regions.ids, regions.count, marks, classes) for marks in (truth, wrong)]
    return Example(
        regions,
        problem.seeds[back],
        learned,
        *((counts / max(counts.sum(), 1)).astype(np.float32) for counts in shares),
    )


def examples_of(data: Path, half: str, weights: Weights, copies: int) -> dict[str, list[Example]]:
    """Return the sets, and variations that keep the weights from leaning on their habits."""
    rng = np.random.default_rng(list(sets.HALVES).index(half))
    cases = {name: sets.load(data, name, half) for name in sets.FOLDERS}
    objects = cases["weizmann"][::3] + 2 * cases["grabcut-1"] + cases["voc"]
    drawn = cases["weizmann"][::3] + cases["grabcut-1"] + cases["voc"] + cases["graz"]
    cases["redrawn"] = [sets.redrawn(case, rng) for case in copies * (objects + cases["graz"])]
    cases["cropped"] = [sets.cropped(case, rng) for case in copies * objects]
    cases["grey"] = [sets.grey(case) for case in drawn + cases["grabcut-2"]]
    cases["phantom"] = [sets.phantom(rng) for _ in range(copies * 60)]
    cases["clicked"] = [sets.clicked(case, rng) for case in drawn]
    cases["plain"] = [sets.plain(rng) for _ in range(copies * 100)]
    examples = {name: [example_of(case) for case in group] for name, group in cases.items()}
    examples["corrected"] = []
    for case in drawn + cases["redrawn"][: len(objects)] + cases["phantom"][:20]:
        recipe, ids = make_recipe(), tuple(range(case.marks.max()))
        outcome = solve(
            scene_for(case.photo, recipe), case.marks, ids, recipe, 0, Constants(weights)
        )
        examples["corrected"].append(example_of(*sets.corrected(case, outcome.labels + 1, rng)))
    return examples


def soft_iou(shares: Array, truth: Array) -> Any:
    """Return IoU as it is scored, with shares in place of classes."""
    common = traced.sum(shares * truth, axis=1)
    each = common / (traced.sum(shares * truth.sum(axis=0) + truth, axis=1) - common + 1e-9)
    return each[0] if len(truth) == 2 else traced.mean(each)


def loss_of(weights: Weights, example: Example) -> Any:
    """Return missed IoU, with a little cross-entropy so that bad misses still have a slope."""
    cues = Cues(example.regions, example.seeds > 0, example.learned, weights)
    *early, scores = rounds(example.regions, example.seeds, cues, 1.0, weights)
    sharp, soft = softmax(scores), softmax(scores / 4)
    entropy = -traced.sum(example.truth * traced.log(soft + 1e-4))
    unmended = traced.sum(example.to_mend * (1 - softmax(scores / 2)))
    missed = 1 - soft_iou(sharp, example.truth)
    return (
        missed
        + 0.03 * traced.log(entropy + 0.02)
        + 0.15 * unmended
        - 0.1 * sum(soft_iou(softmax(guess), example.truth) for guess in early)
    )


def _mapped(weights: Weights, change: Callable[[Any, bool], Any]) -> Weights:
    """Apply change(value, positive) to each weight in turn. Only a cue's may be negative."""

    def visit(value: Any, positive: bool) -> Any:
        if isinstance(value, dict):
            return {key: visit(part, False) for key, part in value.items()}
        if isinstance(value, tuple):
            return tuple(visit(part, positive) for part in value)
        return change(value, positive)

    return Weights(**{key: visit(value, True) for key, value in vars(weights).items()})


def fit(start: Weights, examples: dict[str, list[Example]], steps: int, rate: float) -> Weights:
    """Run Adam with a falling rate. Each photo's gradient is capped, so that none dominates."""
    listed: list[float] = []
    _mapped(start, lambda value, positive: listed.append(np.log(value) if positive else value))
    flat = np.array(listed)

    def weights_at(point: Array) -> Weights:
        places, powers = itertools.count(), traced.exp(point)
        return _mapped(start, lambda _, positive: (powers if positive else point)[next(places)])

    slope = autograd.value_and_grad(lambda point, example: loss_of(weights_at(point), example))
    rng, mean, square, losses = np.random.default_rng(0), 0 * flat, 0 * flat, []
    with gradients.tracing():
        for step in range(1, steps + 1):
            total = 0 * flat
            for name, count in BATCH.items():
                for k in rng.choice(len(examples[name]), count):
                    loss, found = slope(flat.astype(np.float32), examples[name][k])
                    found = np.nan_to_num(found)
                    total += found / max(np.linalg.norm(found) / 0.6, 1)
                    losses.append(loss)
            mean, square = 0.9 * mean + 0.1 * total, 0.99 * square + 0.01 * total**2
            falling = rate * min(step / 10, 1, 1.5 * (1.02 - step / steps))
            flat = flat - falling * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
            if step % 50 == 0:
                print(f"step {step}: loss {np.mean(losses):.4f}", flush=True)
                losses.clear()
    return _mapped(weights_at(flat), lambda value, _: float(f"{value:.3g}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    given = parser.parse_args()
    found = fit(Weights(), examples_of(given.data, "tuning", Weights(), 2), given.steps, 0.02)
    pprint.pp(asdict(found))
