"""Segment each of an image's boxes as one object."""

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.notes import note
from segtool.core.outlines import Boxes
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.segment import segment_image

_PAIR = ClassMap.of_ids([OBJECT, BACKGROUND], OBJECT)
_LEAST_SHARE = 0.03  # Of its box. Any less, and the object was not found.


def segment_boxes(
    features: ImageFeatures, boxes: Boxes, classes: ClassMap, settings: Settings
) -> Prediction:
    """Return the classes and the instances. Where objects overlap, the smaller box's is on top."""
    image, blank = features.image, np.zeros(features.image.shape, np.uint8)
    check_flat(image, "A box")
    labels, instances = (
        blank + np.uint8(classes.ids.index(classes.background)),
        blank.astype(np.uint16),
    )
    found = sorted(
        boxes.on(image), key=lambda row: -(row[1][2] - row[1][0]) * (row[1][3] - row[1][1])
    )
    if len(found) > np.iinfo(instances.dtype).max:
        raise InputError(f"{image.name} has more boxes than the limit of 65,535.")
    for number, (own, box) in enumerate(found, 1):
        part = np.s_[box[1] : box[3], box[0] : box[2]]
        result = segment_image(features, Prompts(blank, _PAIR, box), settings)
        inside = result.classes.objects()[result.labels[part]]
        if inside.mean() < _LEAST_SHARE:
            note(f"{image.name}: nothing stood out in a box, so its object is an ellipse.")
            y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in inside.shape)
            inside = np.hypot(y[:, None], x) <= 0.5
        labels[part][inside], instances[part][inside] = classes.ids.index(own), number
    if len(np.unique(instances[instances > 0])) < len(found):
        note(f"{image.name}: an object is wholly hidden by others, as when a box is given twice.")

    def rows_of(rows: slice) -> Floats:
        return np.asarray(np.arange(len(classes))[:, None, None] == labels[rows], np.float32)

    return Prediction(labels, classes, blank, rows_of, instances=instances).within(image.valid, 0)
