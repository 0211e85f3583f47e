"""Give a method its samples, and run it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Floats, Ints
from segtool.core.classes import ClassMap
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.learn.labels import training_rows
from segtool.learn.scorers import Scorer
from segtool.methods.samples import labelled_samples
from segtool.methods.table import METHODS


@dataclass(frozen=True)
class Problem:
    """What a method is given. `rng` goes on from where the sampling stopped."""

    samples: Floats
    labels: Ints
    settings: Settings
    rng: Generator

    @classmethod
    def of_samples(
        cls, samples: Floats, labels: Ints, classes: ClassMap, settings: Settings, rng: Generator
    ) -> "Problem":
        """Keep as many samples as the settings allow."""
        limits = settings["sample.per_class"], settings["sample.unlabelled"]
        rows = training_rows(labels, *limits, rng)
        priors = settings.values.get("rmgt.priors")
        if isinstance(priors, tuple) and len(priors) == len(classes):
            settings = settings.updated({"rmgt.priors": classes.by_index(priors)})
        return cls(samples[rows].astype(np.float64), labels[rows], settings, rng)

    @classmethod
    def of_image(cls, features: ImageFeatures, prompts: Prompts, settings: Settings) -> "Problem":
        """Draw samples from an image whose strokes show every class."""
        rng = np.random.default_rng(settings.seed)
        samples, labels = labelled_samples(features, prompts, settings, rng)
        return cls.of_samples(samples, labels, prompts.classes, settings, rng)

    def fit(self) -> Scorer:
        """Run the method that the settings name."""
        return METHODS[self.settings.method].fit(self.samples, self.labels, self.settings, self.rng)
