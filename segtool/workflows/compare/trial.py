"""Run several methods on the same photos, over several seeds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.metrics import score_matched
from segtool.segmenter.defaults import Recipe
from segtool.workflows.compare import thumbnails
from segtool.workflows.job import (
    Job,
    Plan,
    Record,
    mask_of,
    matched_with,
    object_value_of,
    read_inputs,
    timed_solve,
)
from segtool.workflows.summary import SCORES, entry_of, provenance

FIRST_PAPER = ("gt-border", "gt-center", "gt-random", "gfhf")
FIGURES = (*SCORES, "seconds")


@dataclass(frozen=True)
class Trial:
    """What to run on each photo. Repeat r uses each recipe's seed plus r."""

    plan: Plan
    recipes: Sequence[Recipe]
    repeats: int = 1
    fraction: float = 1.0
    pictures: bool = False


@dataclass(frozen=True)
class Compared:
    """One photo's records by method and repeat, and small pictures of the first repeat."""

    name: str
    runs: dict[str, list[Record]]
    pictures: dict[str, str]


def compare_photo(job: Job, trial: Trial) -> Compared:
    """Run every method on one photo. Each starts from the file's pixels, so times are fair."""
    photo, strokes, truth = read_inputs(job, trial.plan)
    assert truth is not None
    runs: dict[str, list[Record]] = {recipe.method: [] for recipe in trial.recipes}
    pictures = {}
    for repeat in range(trial.repeats):
        seed = trial.plan.recipe.seed + repeat
        some = replace(strokes, marks=thinned(strokes.marks, trial.fraction, seed))
        for recipe in trial.recipes:
            outcome, seconds = timed_solve(photo, some, replace(recipe, seed=seed))
            mask = mask_of(outcome, some)
            matched = matched_with(truth, mask, object_value_of(some), job, trial.plan)
            runs[recipe.method].append(Record(job.name, score_matched(matched), seconds))
            if trial.pictures and not repeat:
                pictures[recipe.method] = thumbnails.of_errors(matched)
                pictures.setdefault("strokes", thumbnails.of_strokes(photo, some))
                pictures.setdefault("truth", thumbnails.of_truth(matched))
    return Compared(job.name, runs, pictures)


def thinned(marks: Array, fraction: float, seed: int) -> Array:
    """Return marks with a random fraction of each class's pixels, and at least one."""
    if fraction == 1:
        return marks
    kept, rng = np.zeros_like(marks), np.random.default_rng(seed)
    for mark in range(1, int(marks.max()) + 1):
        pixels = np.flatnonzero(marks == mark)
        kept.flat[rng.choice(pixels, max(round(fraction * len(pixels)), 1), replace=False)] = mark
    return kept


def comparison_report(
    trial: Trial, photos: Sequence[Compared], failures: Sequence[Record], unscored: Sequence[str]
) -> dict[str, Any]:
    """Return each photo's mean over repeats, and each method's mean and spread over repeats."""
    photos = sorted(photos, key=lambda photo: photo.name)
    images, means, spreads = [], {}, {}
    for method in (recipe.method for recipe in trial.recipes if photos):
        entries = [[entry_of(record) for record in photo.runs[method]] for photo in photos]
        images += [{"name": own[0]["name"], "method": method, **_means(own)} for own in entries]
        repeats = [_means(repeat) for repeat in zip(*entries, strict=True)]
        means[method] = _means(repeats)
        spreads[method] = {key: pstdev(repeat[key] for repeat in repeats) for key in FIGURES}
    return provenance(None) | {
        "methods": [asdict(recipe) for recipe in trial.recipes],
        "repeats": trial.repeats,
        "fraction": trial.fraction,
        "images": images,
        "mean": means,
        "spread": spreads,
        "failed": [entry_of(record) for record in sorted(failures, key=lambda r: r.name)],
        "unscored": list(unscored),
    }


def _means(entries: Sequence[dict[str, Any]]) -> dict[str, float]:
    return {key: fmean(entry[key] for entry in entries) for key in FIGURES}
