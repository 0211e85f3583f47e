"""A trained classifier, which holds no image."""

from dataclasses import dataclass

import numpy as np

from segtool.classifier.features import FeatureConfig, PixelFeatures, Tile, check_bands, patches_of
from segtool.classifier.tiles import (
    Smoothing,
    TileScorer,
    confidence_of,
    expected_overlap,
    probabilities_of,
)
from segtool.core.arrays import Array, Floats
from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.prediction import Prediction, computed_once
from segtool.core.scores import first_largest
from segtool.core.settings import Settings
from segtool.core.threads import in_parallel, serial_blas
from segtool.learn.scorers import Scorer

# It bounds the memory, however many cores there are.
_TILES_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    """A fitted method, the features that it takes, and what follows its scores.

    Attributes:
        class_priors: What is added to each class's score, for how common the class is.
    """

    scorer: Scorer
    feature_config: FeatureConfig
    class_priors: Floats
    smoothing: Smoothing
    classes: ClassMap
    settings: Settings

    def predict(self, image: Image) -> Prediction:
        """Classify an image, or a volume slice by slice."""
        check_bands(image, self.feature_config.bands)
        labels = np.empty(image.shape, np.uint8)
        with serial_blas():
            scorers = [self._scorer_of(plane) for plane in image.planes()]
            label_planes = labels.reshape(-1, *image.shape[-2:])
            overlap = np.sum([*map(self._classify, scorers, label_planes)], axis=0)
        confidence = confidence_of(overlap, self.classes.objects())
        no_scribbles = np.broadcast_to(np.uint8(0), image.shape)
        rows_of = computed_once(lambda: self._probabilities(scorers).reshape(-1, *image.shape))
        prediction = Prediction(labels, self.classes, no_scribbles, rows_of, confidence)
        return prediction.where_valid(image.valid)

    def _scorer_of(self, plane: Image) -> TileScorer:
        patches = patches_of(plane, self.settings.pretrained)
        features = PixelFeatures.of(plane, patches, self.feature_config.projection)
        return TileScorer(self.scorer, self.feature_config, self.smoothing, features)

    def _classify(self, scorer: TileScorer, labels: Array) -> Floats:
        """Fill in one plane's labels, and return their expected overlap with the truth."""

        def classify_tile(tile: Tile) -> Floats:
            scores = scorer.scores(tile) + self.class_priors[:, None, None]
            labels[tile] = first_largest(scores)
            return expected_overlap(scores[:, ::2, ::2])

        tiles = scorer.features.tiles()
        overlap = np.zeros((2, len(self.classes)))
        for start in range(0, len(tiles), _TILES_AT_ONCE):
            overlap += np.sum(in_parallel(classify_tile, tiles[start : start + _TILES_AT_ONCE]), 0)
        return overlap

    def _probabilities(self, scorers: list[TileScorer]) -> Floats:
        shape = len(self.classes), len(scorers), *scorers[0].features.shape
        probabilities = np.empty(shape, np.float32)
        for z, scorer in enumerate(scorers):
            for tile in scorer.features.tiles():
                scores = scorer.scores(tile) + self.class_priors[:, None, None]
                probabilities[:, z, *tile] = probabilities_of(scores)
        return probabilities
