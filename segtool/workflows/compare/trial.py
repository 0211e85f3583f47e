"""Run several methods on the same images, over several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from segtool.core.image import check_flat
from segtool.core.metrics import score_matched
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.io.names import in_name_order
from segtool.workflows.compare import thumbnails
from segtool.workflows.job import Job, Plan, Record, matched_with, read_inputs
from segtool.workflows.summary import SCORES, entry_of, provenance
from segtool.workflows.task import Task, timed

FIRST_PAPER = ("gt-border", "gt-center", "gt-random", "gfhf")
FIGURES = (*SCORES, "seconds")


@dataclass(frozen=True)
class Trial:
    """What to run on each image. Repeat r uses each variant's seed plus r."""

    plan: Plan
    variants: Sequence[Settings]
    repeats: int = 1
    fraction: float = 1.0
    pictures: bool = False


@dataclass(frozen=True)
class Compared:
    """One image's records by method and repeat, and small pictures of the first repeat."""

    name: str
    runs: dict[str, list[Record]]
    pictures: dict[str, str]


def compare_image(job: Job, trial: Trial) -> Compared:
    """Run every method on one image. Each starts from the file's pixels, so times are fair."""
    image, prompts, truth = read_inputs(job, trial.plan)
    assert truth is not None
    if trial.pictures:
        check_flat(image, "A page of pictures")
    runs: dict[str, list[Record]] = {settings.method: [] for settings in trial.variants}
    pictures = {}
    for repeat in range(trial.repeats):
        seed = trial.plan.settings.seed + repeat
        some = thinned(prompts, trial.fraction, seed)
        for settings in trial.variants:
            prediction, seconds = timed(Task.of_picture(some, replace(settings, seed=seed)), image)
            matched = matched_with(
                truth, prediction.mask(), some.classes.object_value(), job.truth, trial.plan.options
            )
            runs[settings.method].append(Record(job.name, score_matched(matched), seconds))
            if trial.pictures and not repeat:
                pictures[settings.method] = thumbnails.of_errors(matched)
                pictures.setdefault("strokes", thumbnails.of_strokes(image, some))
                pictures.setdefault("truth", thumbnails.of_truth(matched))
    return Compared(job.name, runs, pictures)


def thinned(prompts: Prompts, fraction: float, seed: int) -> Prompts:
    """Return prompts with a random fraction of each class's pixels, and at least one."""
    if fraction == 1:
        return prompts
    kept = np.zeros_like(prompts.scribbles)
    rng = np.random.default_rng(seed)
    for k in prompts.classes.by_id():
        pixels = np.flatnonzero(prompts.scribbles == k + 1)
        kept.flat[rng.choice(pixels, max(round(fraction * len(pixels)), 1), replace=False)] = k + 1
    return Prompts.of(kept, prompts.classes, dict(enumerate(prompts.classes.ids, 1)))


def comparison_report(
    trial: Trial, compared: Sequence[Compared], failures: Sequence[Record], unscored: Sequence[str]
) -> dict[str, Any]:
    """Return each image's mean over repeats, and each method's mean and spread over repeats."""
    compared = in_name_order(compared, attrgetter("name"))
    images = []
    means = {}
    spreads = {}
    for method in (settings.method for settings in trial.variants if compared):
        entries = [[entry_of(record) for record in image.runs[method]] for image in compared]
        images += [
            {"name": repeats[0]["name"], "method": method, **_means(repeats)} for repeats in entries
        ]
        repeats = [_means(repeat) for repeat in zip(*entries, strict=True)]
        means[method] = _means(repeats)
        spreads[method] = {key: pstdev(repeat[key] for repeat in repeats) for key in FIGURES}
    return provenance(None) | {
        "methods": [settings.as_report() for settings in trial.variants],
        "repeats": trial.repeats,
        "fraction": trial.fraction,
        "images": images,
        "mean": means,
        "spread": spreads,
        "failed": [entry_of(record) for record in in_name_order(failures, attrgetter("name"))],
        "unscored": list(unscored),
    }


def _means(entries: Sequence[dict[str, Any]]) -> dict[str, float]:
    return {key: fmean(entry[key] for entry in entries) for key in FIGURES}
