"""Decide whether a series' images are levelled, with the unlabelled ones taking part."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from segtool.classifier.cross_validation import CrossValidation
from segtool.classifier.exposure import Exposure, Levelling
from segtool.classifier.training_set import LabelledImage, TrainingSet, UnlabelledImage
from segtool.core.arrays import evenly_spaced
from segtool.core.image import Image
from segtool.core.settings import Settings

# So many unlabelled images take part, which bounds the time.
_MAX_UNLABELLED = 24
# Levelling must cut the error to this share. It does more harm where it is wrong, as on the tiles
# of one scene, than going without does where the two are close.
_LEVELLED_ERROR_SHARE = 0.98


def levelling_for(
    labelled: Sequence[LabelledImage],
    unlabelled: Sequence[UnlabelledImage],
    settings: Settings,
    exposure: Exposure,
) -> Levelling | None:
    """Return how each image is to be levelled, or None to take their values as they are."""
    if exposure == "same" or (exposure == "auto" and len(labelled) + len(unlabelled) == 1):
        return None
    levelling = Levelling.like(_images_with_contrast(labelled))
    if exposure == "varies":
        return levelling
    some = [unlabelled[k] for k in evenly_spaced(np.arange(len(unlabelled)), _MAX_UNLABELLED)]

    def error_with(candidate: Levelling | None) -> float:
        plain = replace(settings, pretrained=None)
        data = TrainingSet(labelled, some, plain, None, candidate, tiles_per_image=1)
        return CrossValidation(data, settings.seed).squared_error()

    return levelling if error_with(levelling) < _LEVELLED_ERROR_SHARE * error_with(None) else None


def _images_with_contrast(labelled: Sequence[LabelledImage]) -> Iterator[Image]:
    """Yield those whose strokes show several classes or, if there are none, all."""
    class_counts = [int(np.count_nonzero(read()[1].counts())) for read in labelled]
    for read, class_count in zip(labelled, class_counts, strict=True):
        if class_count >= min(max(class_counts), 2):
            yield read()[0]
