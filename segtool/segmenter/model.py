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
from segtool.segmenter.samples import at_full_size, labelled_samples, working_samples

Example: TypeAlias = tuple[ImageFeatures, Prompts]


@dataclass(frozen=True)
class Model:
    """A fitted learner, the settings that say what it sees, and its classes. It holds no image."""

    scorer: Scorer
    settings: Settings
    classes: ClassMap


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
        problem = problem_of(examples, settings)
        learner = METHODS[settings.method].fit
        scorer = learner(problem.samples, problem.labels, problem.settings, problem.rng)
    return Model(scorer, settings, examples[0][1].classes)


def problem_of(examples: Sequence[Example], settings: Settings) -> Problem:
    """Draw samples from each image, and of those as many as the settings allow in all."""
    (classes,), rng = (
        {prompts.classes for _, prompts in examples},
        np.random.default_rng(settings.seed),
    )
    drawn = [labelled_samples(*example, settings, rng) for example in examples]
    samples, labels = map(np.concatenate, zip(*drawn, strict=True))
    rows = training_rows(labels, settings["sample.per_class"], settings["sample.unlabelled"], rng)
    priors = settings.values.get("rmgt.priors")
    if isinstance(priors, tuple) and len(priors) == len(classes):
        settings = settings.updated({"rmgt.priors": classes.by_index(priors)})
    return Problem(samples[rows].astype(np.float64), labels[rows], settings, rng)


def predict(
    model: Model, features: ImageFeatures, prompts: Prompts | None = None, level: int = 0
) -> Prediction:
    """Return the model's own answer, at a level of the image's pyramid. Scribbles overrule it."""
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
