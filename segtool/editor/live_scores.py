"""Score an open image's mask against its truth."""

from dataclasses import replace
from pathlib import Path

from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.metrics import Mask, Scores, score_matched
from segtool.core.prediction import Prediction
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import read_mask
from segtool.workflows.job import matched_with


class LiveScores:
    """It keeps the truth, as each class list reads it."""

    def __init__(self, truth: Path | None, image: Image, options: ReadOptions) -> None:
        self._path = truth
        self._image = image
        self._options = options
        self._truths: dict[ClassMap | None, Mask] = {}

    def of(self, result: Prediction, listed: ClassMap | None) -> Scores:
        """Return a result's scores."""
        assert self._path is not None
        options = replace(self._options, classes=listed)
        if listed not in self._truths:
            truth = read_mask(self._path, options, self._image.grid)
            self._truths[listed] = truth.within(self._image.valid)
        object_value = result.classes.object_value()
        truth = self._truths[listed]
        return score_matched(matched_with(truth, result.mask(), object_value, self._path, options))
