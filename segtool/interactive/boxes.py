"""Segment each of an image's boxes as one object."""

import numpy as np

from segtool.core.arrays import Bools
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.notes import note
from segtool.core.outlines import Boxes
from segtool.core.prediction import Prediction
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive.pipeline import segment

_OBJECT_AND_BACKGROUND = ClassMap.of_ids([OBJECT, BACKGROUND], OBJECT)
# An object that fills less than this share of its box was not found.
_MIN_SHARE_OF_BOX = 0.03


def segment_boxes(
    features: ImageFeatures, boxes: Boxes, classes: ClassMap, settings: Settings
) -> Prediction:
    """Return the classes and the instances. Where objects overlap, the smaller box's is on top."""
    image = features.image
    check_flat(image, "A box")
    no_scribbles = np.zeros(image.shape, np.uint8)
    labels = np.full(image.shape, classes.ids.index(classes.background), np.uint8)
    instances = np.zeros(image.shape, np.uint16)
    largest_first = sorted(boxes.on(image), key=lambda row: -_area_of(row[1]))
    if len(largest_first) > np.iinfo(instances.dtype).max:
        raise InputError(f"{image.name} has more boxes than the limit of 65,535.")
    for number, (class_id, box) in enumerate(largest_first, 1):
        span = slices_of(box)
        result = segment(features, Prompts(no_scribbles, _OBJECT_AND_BACKGROUND, box), settings)
        is_object = result.classes.objects()[result.labels[span]]
        if is_object.mean() < _MIN_SHARE_OF_BOX:
            note(f"{image.name}: nothing stood out in a box, so its object is an ellipse.")
            is_object = _ellipse(is_object.shape)
        labels[span][is_object] = classes.ids.index(class_id)
        instances[span][is_object] = number
    if len(np.unique(instances[instances > 0])) < len(largest_first):
        note(f"{image.name}: an object is wholly hidden by others, as when a box is given twice.")
    return Prediction.given(labels, classes, instances).where_valid(image.valid)


def _area_of(box: Box) -> int:
    left, top, right, bottom = box
    return (right - left) * (bottom - top)


def _ellipse(shape: tuple[int, ...]) -> Bools:
    y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in shape)
    return np.asarray(np.hypot(y[:, None], x) <= 0.5)
