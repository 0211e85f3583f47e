"""Decide whether a series' images are levelled, with the unlabelled ones taking part."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from segtool.classifier.cross_validation import CrossValidation
from segtool.classifier.exposure import Exposure, Levelling
from segtool.classifier.features import check_bands
from segtool.classifier.training_set import LabelledImage, TrainingSet, UnlabelledImage
from segtool.core.arrays import evenly_spaced
from segtool.core.image import Image
from segtool.core.settings import Settings

# So many unlabelled images take part, which bounds the time.
_MAX_UNLABELLED = 24
# Images whose blacks and whites all lie within this share of their span have one exposure.
_SAME_LEVELS_SHARE = 0.1
# Otherwise they are levelled, unless that raises the error by more than this factor. Chance moves
# it by a few percent, and levelling the tiles of one scene raises it by a tenth or more.
_HARMFUL_ERROR_FACTOR = 1.04


def levelling_for(
    labelled: Sequence[LabelledImage],
    unlabelled: Sequence[UnlabelledImage],
    settings: Settings,
    exposure: Exposure,
) -> Levelling | None:
    """Return how each image is to be levelled, or None to take their values as they are."""
    if exposure == "same":
        return None
    bands = labelled[0]()[0].bands
    levelling = Levelling.like(_checked(_images_with_contrast(labelled), bands))
    if exposure == "varies":
        return levelling
    some = [unlabelled[k] for k in evenly_spaced(np.arange(len(unlabelled)), _MAX_UNLABELLED)]
    images = chain((read()[0] for read in labelled), filter(None, (read() for read in some)))
    if not _levels_differ(_checked(images, bands), levelling):
        return None

    def error_with(candidate: Levelling | None) -> float:
        plain = replace(settings, pretrained=None)
        data = TrainingSet(labelled, some, plain, None, candidate, tiles_per_image=1)
        return CrossValidation(data, settings.seed).squared_error()

    return None if error_with(levelling) > _HARMFUL_ERROR_FACTOR * error_with(None) else levelling


def _levels_differ(images: Iterable[Image], levelling: Levelling) -> bool:
    levels = [levelling.levels_of(image) for image in images]
    blacks = np.array([each.black for each in levels])
    spans = np.array([each.span for each in levels])
    spreads = np.ptp([blacks, blacks + spans], axis=1)
    return bool((spreads > _SAME_LEVELS_SHARE * spans.mean(axis=0)).any())


def _checked(images: Iterable[Image], bands: int) -> Iterator[Image]:
    for image in images:
        check_bands(image, bands)
        yield image


def _images_with_contrast(labelled: Sequence[LabelledImage]) -> Iterator[Image]:
    """Yield those whose strokes show several classes or, if there are none, all."""
    class_counts = [int(np.count_nonzero(read()[1].counts())) for read in labelled]
    for read, class_count in zip(labelled, class_counts, strict=True):
        if class_count >= min(max(class_counts), 2):
            yield read()[0]
