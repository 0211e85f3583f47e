"""What the steps of the pipeline hand on: scores for each class, and patches on them."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import covering, resize_ids
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context

# The log-odds of an exact mask's class: as sure as the graph cut usually is.
_EXACT_ODDS = 4.0


@dataclass(frozen=True)
class Patch:
    """What corrections have made of a window of an estimate.

    Attributes:
        context: The window's own.
        scores: (classes, h, w) log-odds, at its working size.
        reach: (h, w), where they replace the estimate.
    """

    box: Box
    context: Context
    scores: Floats
    reach: Bools


@dataclass(frozen=True)
class Estimate:
    """Log-odds for each class. Every source of a mask gives one, and what follows takes any.

    Attributes:
        scores: (classes, h, w), at any size up to the image's.
        exact: Class indices at full size, from a source whose edges need no refining.
    """

    scores: Floats
    exact: Array | None = None
    patches: tuple[Patch, ...] = ()

    @classmethod
    def of_mask(cls, labels: Array, class_count: int, working_shape: tuple[int, ...]) -> "Estimate":
        """Return the estimate of a mask that is kept as it is."""
        return cls(_odds_of_mask(resize_ids(labels, working_shape), class_count), exact=labels)

    def labels(self) -> Array:
        """Return the class indices, at the finest size that it has."""
        return first_largest(self.scores) if self.exact is None else self.exact

    def labels_on_superpixels(self, features: ImageFeatures) -> Array:
        """Return the class index of each superpixel of the image."""
        planes = self.scores_in(features.whole_box, features.image.shape, features.working_shape)
        return np.asarray(features.superpixels().means(planes).argmax(axis=0))

    def patched_scores(self, image_shape: tuple[int, ...]) -> Floats:
        """Return the log-odds with the patches written into them, at their own size."""
        scores = self.scores.copy() if self.patches else self.scores
        for patch in self.patches:
            sides = zip(slices_of(patch.box), image_shape, scores.shape[1:], strict=True)
            ends = [
                covering(np.array([at.start, at.stop - 1]), full, small)
                for at, full, small in sides
            ]
            planes = scores[:, *(slice(first, last + 1) for first, last in ends)]
            reach = resize_ids(patch.reach, planes.shape[1:])
            for plane, patched in zip(planes, patch.scores, strict=True):
                np.copyto(plane, resize_ids(patched, plane.shape), where=reach)
        return scores

    def scores_in(self, box: Box, image_shape: tuple[int, ...], shape: tuple[int, ...]) -> Floats:
        """Return the log-odds in a box of the image, as planes of some shape."""
        if self.exact is not None:
            return _odds_of_mask(resize_ids(self.exact[slices_of(box)], shape), len(self.scores))
        sides = zip(slices_of(box), shape, image_shape, self.scores.shape[1:], strict=True)
        cells = []
        for span, size, image_side, scores_side in sides:
            pixels = span.start + covering(np.arange(size), size, span.stop - span.start)
            cells.append(covering(pixels, image_side, scores_side))
        return np.array([plane[np.ix_(*cells)] for plane in self.scores])


def _odds_of_mask(labels: Array, class_count: int) -> Floats:
    return np.equal.outer(np.arange(class_count), labels) * np.float32(_EXACT_ODDS)
