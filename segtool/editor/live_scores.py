"""Score an open image's previews against its truth."""

from dataclasses import replace
from pathlib import Path

from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.metrics import Mask, Scores, score_matched
from segtool.core.prediction import Prediction
from segtool.core.resample import resize_ids
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import read_mask
from segtool.workflows.job import matched_with


class LiveScores:
    """It keeps the truth at the previews' `level` of the pyramid, and the last preview's scores."""

    def __init__(self, truth: Path | None, image: Image, options: ReadOptions, level: int) -> None:
        self._path = truth
        self._image = image
        self._options = options
        self._level = level
        self._truths: dict[ClassMap | None, Mask] = {}
        self._last: tuple[Prediction, Scores] | None = None

    def has_truth(self) -> bool:
        """Tell whether there is anything to score against."""
        return self._path is not None

    def of(self, preview: Prediction, listed: ClassMap | None) -> Scores:
        """Return a preview's scores, with the truth read through a class list."""
        last = self._last
        if last is None or last[0] is not preview:
            options = replace(self._options, classes=listed)
            object_value = preview.classes.object_value()
            truth = self._truth(listed)
            matched = matched_with(truth, preview.mask(), object_value, self._path, options)
            last = self._last = preview, score_matched(matched)
        return last[1]

    def _truth(self, listed: ClassMap | None) -> Mask:
        assert self._path is not None
        if listed not in self._truths:
            truth = read_mask(self._path, replace(self._options, classes=listed), self._image.grid)
            small = resize_ids(
                truth.ids, tuple(-(-side >> self._level) for side in truth.ids.shape)
            )
            self._truths[listed] = Mask(small).within(truth.valid).within(self._image.valid)
        return self._truths[listed]
