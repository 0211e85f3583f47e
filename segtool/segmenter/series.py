"""Train on a series: strokes on a few images, and unlabelled samples from all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segtool.core.settings import AUTO, Settings
from segtool.core.threads import serial_blas
from segtool.learn.labels import UNLABELLED
from segtool.learn.scorers import Scorer
from segtool.segmenter.choosing import COMPACT, FINE, PLAIN, Mix, Trials, balanced_accuracy
from segtool.segmenter.drawing import Samples
from segtool.segmenter.lessons import Drawn, Lessons, Undrawn
from segtool.segmenter.model import Model, learned, problem_from
from segtool.segmenter.recipe import Recipe
from segtool.segmenter.tiles import confidence_of, tally

_LEANING = 0.12  # Score, for each factor of e by which a class is more common.


@dataclass(frozen=True)
class Trained:
    """A model, and what training found out.

    Attributes:
        accuracy: The share of left-out strokes that were predicted right, averaged over classes.
        confidences: Of each undrawn image that was sampled, by its place.
        from_masks: Whether it learned from the drawn images' masks, and not their strokes alone.
    """

    model: Model
    accuracy: float
    confidences: dict[int, float]
    mix: Mix
    from_masks: bool


def train(drawn: Sequence[Drawn], undrawn: Sequence[Undrawn], settings: Settings) -> Trained:
    """Learn from images whose prompts share one ClassMap, and between them show all of it."""
    with serial_blas():
        lessons = Lessons(drawn, undrawn, settings)
        trials, sigma = Trials(lessons, settings.seed), settings.values.get("graph.sigma")
        from_masks = trials.masks_teach()
        taught, mix = (trials.from_masks(), COMPACT) if from_masks else (lessons.strokes, FINE)
        mix = mix if sigma in (None, AUTO) else replace(mix, sigma=settings["graph.sigma"])
        mix = trials.best_mix(taught, mix, sigma == AUTO)
        settings = settings.updated({"graph.sigma": mix.sigma} if sigma == AUTO else {})
        scorer, recipe = _fitted(lessons, taught, trials.recipe(mix), settings)
        if mix.octaves == PLAIN.octaves:  # Classes that never overlap meet half-way.
            recipe = trials.recipe(mix)
        recipe = replace(recipe, smoothing=trials.best_smoothing(taught, from_masks, mix, recipe))
        left_out = trials.scores(taught, lessons.strokes, mix).argmax(axis=1)
        confidences = {}
        for place, raw in lessons.undrawn.items():
            scores = scorer(recipe.samples(raw)) + recipe.leanings
            confidences[place] = confidence_of(tally(scores.T), lessons.classes.objects())
    model = Model(scorer, settings, lessons.classes, recipe)
    accuracy = balanced_accuracy(left_out, lessons.strokes.labels)
    return Trained(model, accuracy, confidences, mix, from_masks)


def _fitted(
    lessons: Lessons, taught: Samples, recipe: Recipe, settings: Settings
) -> tuple[Scorer, Recipe]:
    """Run the method. It is taught each class equally much, so then lean to the common ones."""
    pool = recipe.samples(lessons.pool)
    samples = np.vstack([recipe.samples(taught.raw), pool])
    labels = np.append(taught.labels, np.full(len(pool), UNLABELLED))
    scorer = learned(problem_from(samples, labels, lessons.classes, settings, lessons.rng))
    found = scorer(pool[:: len(pool) // 5000 + 1]).argmax(axis=1)
    shares = np.bincount(found, minlength=len(lessons.classes)) / len(found) + 0.01
    leanings = _LEANING * np.log(shares / shares.max())
    return scorer, replace(recipe, leanings=leanings.astype(np.float32))
