"""Score a grid of settings on one image, quickly: unrefined, and on a sample of its pixels."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.metrics import Matched, score_matched
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.interactive.context import features_for
from segtool.learn.laprls import KernelMachine
from segtool.methods.fitting import Problem
from segtool.methods.samples import samples_at
from segtool.methods.table import METHODS, ThreeStages
from segtool.workflows.job import Job, Plan, matched_with, read_inputs

Point: TypeAlias = Mapping[str, Any]
Grid: TypeAlias = Mapping[str, Sequence[Any]]
_GAMMAS = ("laprls.gamma1", "laprls.gamma2")
_PIXELS = 4000  # Of each image. So many give IoU within about 0.01.
_MACHINES_AT_ONCE = 128  # They share one evaluation of the kernel.


def points_of(grid: Grid) -> list[Point]:
    """Return every combination of values, with the gammas changing fastest."""
    keys = sorted(grid, key=lambda key: key in _GAMMAS)
    combinations = itertools.product(*(grid[key] for key in keys))
    return [dict(zip(keys, values, strict=True)) for values in combinations]


def quick_scores(job: Job, plan: Plan, grid: Grid) -> Floats:
    """Return the IoU of each of the grid's points."""
    image, prompts, truth = read_inputs(job, plan)
    assert truth is not None
    scribbles = prompts.scribbles
    classes = prompts.classes
    features = features_for(image, plan.settings)
    # Any mask that holds every class shows how classes are matched with the truth.
    stand_in = classes.mask_values()[np.maximum(scribbles, 1) - 1]
    matched = matched_with(truth, stand_in, classes.object_value(), job.truth, plan.options)
    codes = matched.predicted.take([(scribbles == k + 1).argmax() for k in range(len(classes))])
    scored = np.flatnonzero(matched.scored)
    pixels = np.random.default_rng(plan.settings.seed).choice(
        scored, min(_PIXELS, len(scored)), False
    )
    actual = matched.truth.take(pixels)[None]
    drawn = scribbles.take(pixels)
    ious = []
    with serial_blas():
        for _, group in itertools.groupby(points_of(grid), _without_gammas):
            variants = [plan.settings.updated(point) for point in group]
            samples = samples_at(features, variants[0], pixels)
            for scores in _scores(
                Problem.of_image(features, prompts, variants[0]), variants, samples
            ):
                labels = np.where(drawn > 0, drawn - 1, scores.argmax(axis=1))
                sample = Matched(codes[labels][None], actual, np.ones(actual.shape, bool), ())
                ious.append(score_matched(sample).iou)
    return np.array(ious)


def _without_gammas(point: Point) -> Point:
    return {key: value for key, value in point.items() if key not in _GAMMAS}


def _scores(problem: Problem, variants: list[Settings], samples: Floats) -> Iterator[Array]:
    """Yield each variant's scores. They differ only in the gammas, so all else is done once."""
    learner = METHODS[variants[0].method].fit
    if not isinstance(learner, ThreeStages):
        yield from [problem.fit()(samples)] * len(variants)
        return
    system = learner.prepare(problem.samples, problem.labels, problem.settings, problem.rng)
    for start in range(0, len(variants), _MACHINES_AT_ONCE):
        some = variants[start : start + _MACHINES_AT_ONCE]
        machines = [system.solve(*(settings[key] for key in _GAMMAS)) for settings in some]
        coefficients = np.hstack([machine.coefficients for machine in machines])
        together = KernelMachine(machines[0].support, coefficients, machines[0].sigma)
        yield from np.hsplit(together(samples), len(machines))
