"""Score a grid of settings on one photo, quickly: unrefined, and on a sample of its pixels."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.metrics import Matched, score_matched
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.learn.laprls import KernelMachine
from segtool.segmenter.methods import METHODS, ThreeStages
from segtool.segmenter.samples import Problem
from segtool.segmenter.segment import scene_for
from segtool.workflows.job import Job, Plan, matched_with, object_value_of, read_inputs

Grid: TypeAlias = Mapping[str, Sequence[Any]]
_GAMMAS = ("laprls.gamma1", "laprls.gamma2")
_PIXELS = 4000
_MACHINES_AT_ONCE = 128


def points_of(grid: Grid) -> list[dict[str, Any]]:
    """Return every combination of values, with the gammas changing fastest."""
    keys = sorted(grid, key=lambda key: key in _GAMMAS)
    combinations = itertools.product(*(grid[key] for key in keys))
    return [dict(zip(keys, values, strict=True)) for values in combinations]


def quick_scores(job: Job, plan: Plan, grid: Grid) -> Floats:
    """Return the IoU of each of the grid's points."""
    photo, strokes, truth = read_inputs(job, plan)
    assert truth is not None
    marks, scene = strokes.marks, scene_for(photo.pixels, plan.recipe)
    # Any mask that holds every class shows how classes are matched with the truth.
    stand_in = strokes.mask_values()[np.maximum(marks, 1) - 1]
    matched = matched_with(truth, stand_in, object_value_of(strokes), job, plan)
    codes = matched.predicted.take([(marks == k + 1).argmax() for k in range(len(strokes.ids))])
    scored = np.flatnonzero(matched.scored)
    pixels = np.random.default_rng(plan.recipe.seed).choice(
        scored, min(_PIXELS, len(scored)), False
    )
    actual, drawn = matched.truth.take(pixels)[None], marks.take(pixels)
    ious = []
    with serial_blas():
        for _, group in itertools.groupby(points_of(grid), _without_gammas):
            variants = [{**plan.recipe.settings, **point} for point in group]
            problem = Problem(scene, marks, strokes.ids, replace(plan.recipe, settings=variants[0]))
            for scores in _scores(problem, variants, problem.features_at(pixels)):
                labels = np.where(drawn > 0, drawn - 1, problem.order[scores.argmax(axis=1)])
                sample = Matched(codes[labels][None], actual, np.ones(actual.shape, bool), ())
                ious.append(score_matched(sample).iou)
    return np.array(ious)


def _without_gammas(point: Settings) -> Settings:
    return {key: value for key, value in point.items() if key not in _GAMMAS}


def _scores(problem: Problem, variants: list[dict[str, Any]], features: Floats) -> Iterator[Array]:
    """Yield each variant's scores. They differ only in the gammas, so all else is done once."""
    fit = METHODS[problem.recipe.method].fit
    if not isinstance(fit, ThreeStages):
        yield from [problem.learn()(features)] * len(variants)
        return
    system = fit.prepare(problem.samples, problem.labels, problem.recipe.settings, problem.rng)
    for start in range(0, len(variants), _MACHINES_AT_ONCE):
        some = variants[start : start + _MACHINES_AT_ONCE]
        machines = [system.solve(*(settings[key] for key in _GAMMAS)) for settings in some]
        coefficients = np.hstack([machine.coefficients for machine in machines])
        together = KernelMachine(machines[0].support, coefficients, machines[0].sigma)
        yield from np.hsplit(together(features), len(machines))
