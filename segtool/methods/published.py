"""--no-refine: a method as it was published, which classifies each pixel by itself."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prediction import Enlarged, Prediction, ProbabilityRows, likeliest
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.features.pixels import colour_rows
from segtool.learn.labels import as_probabilities
from segtool.learn.scorers import Scorer
from segtool.methods.fitting import Problem
from segtool.methods.samples import at_full_size, working_samples


def classify_pixels(features: ImageFeatures, prompts: Prompts, settings: Settings) -> Prediction:
    """Learn from the strokes, and classify every pixel."""
    scorer = Problem.of_image(features, prompts, settings).fit()
    levels = features.pyramid[0]
    rows_of: ProbabilityRows
    if at_full_size(settings):
        rows_of = _PerPixel(scorer, levels, settings["features.position"])
    else:
        samples, sample_map = working_samples(features, settings)
        probabilities = as_probabilities(scorer(samples)).astype(np.float32)
        rows_of = Enlarged(probabilities.T.take(sample_map, axis=1), levels.shape[1:])
    scribbles = prompts.scribbles
    labels = likeliest(rows_of, len(prompts.classes), scribbles)
    return Prediction(labels, prompts.classes, scribbles, rows_of)


@dataclass(frozen=True)
class _PerPixel:
    """Probabilities that a learner gives each pixel's colour and position."""

    scorer: Scorer
    levels: Array
    position_weight: float

    def __call__(self, rows: slice) -> Floats:
        row_size = self.levels[0, 0].size
        pixels = np.arange(rows.start * row_size, rows.stop * row_size)
        scores = self.scorer(colour_rows(self.levels, pixels, self.position_weight))
        return as_probabilities(scores).T.reshape(scores.shape[1], -1, *self.levels.shape[2:])
