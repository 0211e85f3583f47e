"""A trained classifier, which holds no image."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from segtool.classifier.exposure import Levels
from segtool.classifier.familiarity import UNLIKE_SHARE, Familiarity
from segtool.classifier.features import FeatureConfig, PixelFeatures, Tile, check_bands, patches_of
from segtool.classifier.parting import Parting
from segtool.classifier.specks import remove_specks
from segtool.classifier.tiles import (
    Smoothing,
    TileScorer,
    confidence_of,
    expected_overlap,
    probabilities_of,
)
from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.classes import ClassMap
from segtool.core.decision import Decision
from segtool.core.image import Image
from segtool.core.notes import note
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
        least_areas: For each class, the pixels below which a part of a slice is a speck.
        parting: How it tells objects apart, if it learned from instances.
    """

    scorer: Scorer
    feature_config: FeatureConfig
    class_priors: Floats
    smoothing: Smoothing
    least_areas: Ints
    familiarity: Familiarity
    classes: ClassMap
    settings: Settings
    parting: Parting | None = None

    def predict(
        self,
        image: Image,
        decision: Decision = Decision(),
        correct: Callable[[Prediction], Prediction] | None = None,
    ) -> Prediction:
        """Classify an image, or a volume slice by slice. Objects are parted after `correct`."""
        check_bands(image, self.feature_config.bands)
        decision.check(self.classes)
        levelling = self.feature_config.levelling
        levels = None if levelling is None else levelling.levels_of(image)
        labels = np.empty(image.shape, np.uint8)
        with serial_blas():
            scorers = [self._scorer_of(plane, levels) for plane in image.planes()]
            planes = zip(scorers, labels.reshape(-1, *image.shape[-2:]), strict=True)
            tiles = [
                tile for plane in planes for tile in self._classify(*plane, decision.threshold)
            ]
        overlaps, are_strange = zip(*tiles, strict=True)
        strange_share = float(np.concatenate(are_strange).mean())
        if strange_share > UNLIKE_SHARE:
            note(f"{image.name} looks unlike every drawn image; check its mask.")
        confidence = confidence_of(np.sum(overlaps, axis=0), self.classes.objects(), strange_share)

        no_scribbles = np.broadcast_to(np.uint8(0), image.shape)
        rows_of = computed_once(lambda: self._probabilities(scorers).reshape(-1, *image.shape))
        is_decided = decision.threshold is not None or bool(decision.min_area)
        prediction = Prediction(
            labels, self.classes, no_scribbles, rows_of, confidence, is_decided=is_decided
        ).where_valid(image.valid)
        self._remove_specks(prediction.labels, decision.min_area)
        if correct is not None:
            prediction = correct(prediction)
        if self.parting is None:
            return prediction
        with serial_blas():
            cores = np.reshape([*map(self.parting.core_probability, scorers)], image.shape)
        is_object = self.classes.objects()[prediction.labels]
        learned_area = int(self.least_areas.max())
        min_area = learned_area if decision.min_area is None else decision.min_area
        instances = self.parting.parted(is_object, cores, image.spacing, min_area)
        is_kept = (instances > 0) | (prediction.scribbles > 0)
        return replace(prediction.where_valid(is_kept), instances=instances)

    def tile_scorer(self, features: PixelFeatures) -> TileScorer:
        """Return it at work on one flat image."""
        config = self.feature_config
        return TileScorer(self.scorer, config, self.class_priors, self.smoothing, features)

    def _scorer_of(self, plane: Image, levels: Levels | None) -> TileScorer:
        config = self.feature_config
        patches = patches_of(plane, self.settings.pretrained)
        return self.tile_scorer(PixelFeatures.of(plane, patches, config.projection, levels))

    def _classify(
        self, scorer: TileScorer, labels: Array, threshold: float | None
    ) -> Iterator[tuple[Floats, Bools]]:
        """Fill in one plane's labels.

        Yield each tile's expected overlap with the truth, and which of a few samples are strange.
        """

        def classify_tile(tile: Tile) -> tuple[Floats, Bools]:
            scores, samples = scorer.scores(tile)
            labels[tile] = self._labels_from(scores, threshold)
            return expected_overlap(scores[:, ::2, ::2]), self.familiarity.is_strange(samples)

        tiles = scorer.features.tiles()
        for start in range(0, len(tiles), _TILES_AT_ONCE):
            yield from in_parallel(classify_tile, tiles[start : start + _TILES_AT_ONCE])

    def _labels_from(self, scores: Floats, threshold: float | None) -> Array:
        if threshold is None:
            return first_largest(scores)
        is_object = self.classes.objects()[:, None, None]
        is_over = probabilities_of(scores).sum(axis=0, where=is_object) >= threshold
        return first_largest(np.where(is_object == is_over, scores, -np.inf))

    def _remove_specks(self, labels: Array, min_area: int | None) -> None:
        is_object = self.classes.objects()
        background = int(is_object.argmin())
        if min_area is not None:  # As in `measure`, an object of a volume spans its slices.
            remove_specks(labels, is_object * min(min_area, labels.size + 1), background)
            return
        for plane in labels.reshape(-1, *labels.shape[-2:]):
            remove_specks(plane, self.least_areas, background)

    def _probabilities(self, scorers: list[TileScorer]) -> Floats:
        shape = len(self.classes), len(scorers), *scorers[0].features.shape
        probabilities = np.empty(shape, np.float32)
        for z, scorer in enumerate(scorers):
            for tile in scorer.features.tiles():
                scores, _ = scorer.scores(tile)
                probabilities[:, z, *tile] = probabilities_of(scores)
        return probabilities
