"""The first paper's three stages on one image, each kept so that it can be shown."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Ints
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image, check_flat
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.learn.labels import training_rows
from segtool.methods.defaults import REFINEMENT, changed_values, image_settings
from segtool.methods.published import classify_pixels
from segtool.methods.samples import labelled_pixels, samples_at
from segtool.methods.table import METHODS, ThreeStages


@dataclass(frozen=True)
class Stages:
    """The flat positions of the chosen pixels, their propagated classes, and LapRLS's result."""

    pixels: Ints
    labels: Ints
    prediction: Prediction


def check_has_stages(image: Image, settings: Settings) -> None:
    """Refuse a run in which the paper's stages cannot take place."""
    _learner_of(settings)
    check_flat(image, "--stages")


def stages_of(features: ImageFeatures, prompts: Prompts, settings: Settings) -> Stages:
    """Run the method on the strokes as --no-refine does, with the very same random draws."""
    if len(prompts.classes) < 2:
        raise InputError("--stages shows the paper's method, which needs strokes on two classes.")
    changed = {k: v for k, v in changed_values(settings).items() if k not in REFINEMENT}
    published = image_settings(settings.method, False, changed, settings.seed)
    rng = np.random.default_rng(published.seed)
    pixels, labels = labelled_pixels(features, prompts, published, rng)
    rows = training_rows(labels, published["sample.per_class"], published["sample.unlabelled"], rng)
    samples = samples_at(features, published, pixels[rows]).astype(np.float64)
    with serial_blas():
        propagation = _learner_of(published).propagate(samples, labels[rows], published, rng)
        prediction = classify_pixels(features, prompts, published)
    of_chosen = propagation.targets[len(propagation.rows) - len(propagation.chosen) :]
    return Stages(pixels[rows][propagation.chosen], of_chosen.argmax(axis=1), prediction)


def _learner_of(settings: Settings) -> ThreeStages:
    learner = METHODS[settings.method].fit
    if not isinstance(learner, ThreeStages):
        names = [name for name, method in METHODS.items() if isinstance(method.fit, ThreeStages)]
        raise CallError(
            f"{settings.method} has no such stages; use --stages with {', '.join(names)}."
        )
    return learner
