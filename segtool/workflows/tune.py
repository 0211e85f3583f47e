"""Search for settings on half of the images, and score the winner on the other half."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.errors import CallError, InputError
from segtool.core.metrics import score_matched
from segtool.core.settings import Settings
from segtool.methods.defaults import REFINEMENT, overridden
from segtool.workflows.batch import results_for
from segtool.workflows.grid import Grid, Point, points_of, quick_scores
from segtool.workflows.job import Job, Plan, Record, matched_with, read_inputs
from segtool.workflows.summary import SCORES
from segtool.workflows.task import Task, timed
from segtool.workflows.workers import Workers

_Progress: TypeAlias = Callable[[Iterable[Any], int], Iterable[Any]]
PAPER_GRID: Grid = {
    "graph.sigma": [2.0**power for power in range(-10, 11)],
    "laprls.gamma1": [10.0**power for power in range(-5, 6)],
    "laprls.gamma2": [10.0**power for power in range(-5, 6)],
}
_FINALISTS = 5  # The best points of the quick search, which then run in full.
_MAX_POINTS = 100_000
_IOU = SCORES.index("iou")


def grid_for(settings: Settings, asked: Mapping[str, str], fixed: Collection[str]) -> Grid:
    """Return the values asked for as "a,b,c", or else the paper's for keys that are not fixed."""
    grid: Grid = {
        key: [
            overridden(settings.values, {key: v.strip()}, settings.method)[key]
            for v in values.split(",")
        ]
        for key, values in asked.items()
    }
    grid = grid or {k: v for k, v in PAPER_GRID.items() if k in settings.values and k not in fixed}
    if not grid:
        raise CallError(
            f"{settings.method} has no sigma or gamma to search; name a key with --grid."
        )
    if math.prod(map(len, grid.values())) > _MAX_POINTS:
        raise CallError(f"The grid is past the limit of {_MAX_POINTS:,} points; give fewer values.")
    return grid


@dataclass
class Search:
    """One search. An image that fails joins `failures`, and is left out from then on."""

    plan: Plan
    workers: Workers
    progress: _Progress
    failures: list[Record] = field(default_factory=list)

    def run(self, jobs: list[Job], grid: Grid) -> dict[str, Any]:
        """Return the best point, and its scores beside those of the settings it started from."""
        if len(jobs) < 2:
            raise InputError(
                "Tuning needs two images with strokes and truth, to hold one out; add more."
            )
        tuning = jobs[::2]
        held_out = jobs[1::2]
        # Refinement's own settings cannot show in unrefined scores, so all of them go on.
        quick = {key: values for key, values in grid.items() if key not in REFINEMENT}
        spatial = points_of({key: values for key, values in grid.items() if key in REFINEMENT})
        rough, _ = self._mean(partial(quick_scores, plan=self.plan, grid=quick), tuning)
        points = points_of(quick)
        leaders = [points[k] for k in np.argsort(-rough, kind="stable")[:_FINALISTS]]
        start = {key: self.plan.settings[key] for key in grid}
        finalists = [start, *(leader | more for leader in leaders for more in spatial)]
        tuned, tuned_on = self._mean(partial(full_scores, plan=self.plan, points=finalists), tuning)
        best = int(tuned[:, _IOU].argmax())
        pair = [start, finalists[best]]
        held, held_on = self._mean(partial(full_scores, plan=self.plan, points=pair), held_out)
        return {
            "points": len(points) * len(spatial),
            "best": finalists[best],
            "tuning": _side_by_side(tuned_on, tuned[0], tuned[best]),
            "held_out": _side_by_side(held_on, held[0], held[1]),
        }

    def _mean(self, work: Callable[[Job], Floats], jobs: list[Job]) -> tuple[Floats, list[str]]:
        failed = {record.name for record in self.failures}
        jobs = [job for job in jobs if job.name not in failed]
        scores_by_name = {}
        for result in self.progress(
            results_for(partial(_named, work), jobs, self.workers), len(jobs)
        ):
            if isinstance(result, Record):
                self.failures.append(result)
            else:
                scores_by_name[result[0]] = result[1]
        if not scores_by_name:
            raise InputError(f"Too few images are left to tune on. {self.failures[-1].error}")
        names = sorted(scores_by_name)  # The sum must not depend on which worker finished first.
        return np.mean([scores_by_name[name] for name in names], axis=0), names


def full_scores(job: Job, plan: Plan, points: Sequence[Point]) -> Floats:
    """Segment one image with each point, and return (points, SCORES)."""
    image, prompts, truth = read_inputs(job, plan)
    assert truth is not None
    rows = []
    for point in points:
        mask = timed(Task.of_picture(prompts, plan.settings.updated(point)), image)[0].mask()
        scores = score_matched(
            matched_with(truth, mask, prompts.classes.object_value(), job.truth, plan.options)
        )
        rows.append([getattr(scores, key) for key in SCORES])
    return np.array(rows)


def _named(work: Callable[[Job], Floats], job: Job) -> tuple[str, Floats]:
    return job.name, work(job)


def _side_by_side(names: list[str], before: Floats, after: Floats) -> dict[str, Any]:
    return {
        "photos": names,
        "before": dict(zip(SCORES, before.tolist(), strict=True)),
        "after": dict(zip(SCORES, after.tolist(), strict=True)),
    }
