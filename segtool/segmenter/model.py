"""Fit a model on images and their prompts, and predict with it on any image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Floats, Ints
from segtool.core.classes import ClassMap
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.learn.labels import as_probabilities, training_rows
from segtool.learn.scorers import Scorer
from segtool.segmenter.methods import METHODS
from segtool.segmenter.prediction import Enlarged, PerPixel, Prediction, ProbabilityRows, likeliest
from segtool.segmenter.recipe import Recipe, check_bands, described, patches_of
from segtool.segmenter.samples import at_full_size, labelled_samples, working_samples
from segtool.segmenter.tiles import Tiled, prediction_of

Example: TypeAlias = tuple[ImageFeatures, Prompts]


@dataclass(frozen=True)
class Model:
    """A fitted learner, what it sees, and its classes. It holds no image.

    One that was trained on a series has a recipe. Otherwise the settings say what it sees.
    """

    scorer: Scorer
    settings: Settings
    classes: ClassMap
    recipe: Recipe | None = None


@dataclass(frozen=True)
class Problem:
    """What a learner is given. `rng` goes on from where the sampling stopped."""

    samples: Floats
    labels: Ints
    settings: Settings
    rng: Generator


def fit(examples: Sequence[Example], settings: Settings) -> Model:
    """Learn from images whose prompts share one ClassMap, and between them show all of it."""
    with serial_blas():
        return Model(learned(problem_of(examples, settings)), settings, examples[0][1].classes)


def learned(problem: Problem) -> Scorer:
    """Run the method that the problem's settings name."""
    learner = METHODS[problem.settings.method].fit
    return learner(problem.samples, problem.labels, problem.settings, problem.rng)


def problem_of(examples: Sequence[Example], settings: Settings) -> Problem:
    """Draw samples from each image."""
    (classes,), rng = (
        {prompts.classes for _, prompts in examples},
        np.random.default_rng(settings.seed),
    )
    drawn = [labelled_samples(*example, settings, rng) for example in examples]
    samples, labels = map(np.concatenate, zip(*drawn, strict=True))
    return problem_from(samples, labels, classes, settings, rng)


def problem_from(
    samples: Floats, labels: Ints, classes: ClassMap, settings: Settings, rng: Generator
) -> Problem:
    """Keep as many samples as the settings allow."""
    rows = training_rows(labels, settings["sample.per_class"], settings["sample.unlabelled"], rng)
    priors = settings.values.get("rmgt.priors")
    if isinstance(priors, tuple) and len(priors) == len(classes):
        settings = settings.updated({"rmgt.priors": classes.by_index(priors)})
    return Problem(samples[rows].astype(np.float64), labels[rows], settings, rng)


def predict(
    model: Model, features: ImageFeatures, prompts: Prompts | None = None, level: int = 0
) -> Prediction:
    """Return the model's own answer, at a level of the image's pyramid. Scribbles overrule it.

    A trained model takes neither: segment.apply_model corrects it.
    """
    if model.recipe is not None:
        image, recipe = features.image, model.recipe
        check_bands(image, recipe.bands)
        with serial_blas():
            planes = [
                described(own, patches_of(own, model.settings.pretrained), recipe.projection)
                for own in image.planes()
            ]
            tiled = [Tiled(model.scorer, recipe, own) for own in planes]
            return prediction_of(tiled, image.shape, model.classes).within(image.valid, 0)
    levels, settings = features.pyramid[level], model.settings
    rows_of: ProbabilityRows
    with serial_blas():
        if at_full_size(settings):
            rows_of = PerPixel(model.scorer, levels, settings["features.position"])
        else:
            samples, owners = working_samples(features, settings)
            probabilities = as_probabilities(model.scorer(samples)).astype(np.float32)
            rows_of = Enlarged(probabilities.T.take(owners, axis=1), levels.shape[1:])
        scribbles = prompts.at_level(level) if prompts else np.zeros(levels.shape[1:], np.uint8)
        labels = likeliest(rows_of, len(model.classes), scribbles)
    return Prediction(labels, model.classes, scribbles, rows_of).within(features.image.valid, level)
