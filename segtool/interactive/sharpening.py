"""Masks that SAM redraws without a prompt: a photo's subject, and a classifier's objects."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from segtool.classifier.specks import object_areas, remove_specks
from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools, Floats
from segtool.core.classes import ClassMap
from segtool.core.errors import NoSubjectError
from segtool.core.image import check_flat
from segtool.core.levels import displayed
from segtool.core.notes import note
from segtool.core.prediction import Prediction
from segtool.core.prompts import slices_of
from segtool.core.resample import resize_ids, resize_plane, shrink
from segtool.core.scores import first_largest, log_odds, sigmoid
from segtool.features.cache import ImageFeatures
from segtool.interactive.estimate import Estimate, Window
from segtool.interactive.windows import bounds_of_cells, box_around, window_for_sam
from segtool.pretrained import dinov2, fusion
from segtool.pretrained.sharpen import MAX_OBJECTS, sharpened_classes, soft_iou
from segtool.pretrained.subject_head import subject_head
from segtool.refine.edges import labels_on_edges

# A part belongs to the subject if the head's log-odds reach this in it. In photos of nothing, they
# are nearly always lower.
_SUBJECT_ODDS = 4
_SHARE_OF_HIGHEST = 0.5  # They must also reach this share of the highest, unlike a bystander's.
# Beside a class's largest object, one with less than this share of its area is a speck.
_SPECK_SHARE = 0.05
# A classifier's mask is made soft by a blur of so many working pixels.
_BLUR = 2


def subject_of(features: ImageFeatures, classes: ClassMap, model: str) -> Prediction:
    """Return a photo's subject as the first of two classes. Its confidence is an expected IoU."""
    image = features.image
    check_flat(image, "--subject")
    odds, rough = _rough_subject(features, Window(features.whole_box, 1))
    if not (rough.planes[0] > 0).any():
        raise NoSubjectError(image.name)
    window = _window_on(rough.planes[0] > 0, 1, features)
    if window.box != features.whole_box:  # A small subject is finer than the patches.
        close_odds, close = _rough_subject(features, window)
        if (close.planes[0] > 0).any():
            odds, rough = close_odds, close
    result, _ = _redrawn(rough, window, classes, features, model)
    _remove_specks(result.labels, classes)
    result = result.where_valid(image.valid)
    is_subject = resize_ids(result.labels[slices_of(rough.window.box)], odds.shape) == 0
    if not is_subject.any():
        raise NoSubjectError(image.name)
    return replace(result, confidence=round(soft_iou(is_subject, sigmoid(odds)), 3))


def _rough_subject(features: ImageFeatures, window: Window) -> tuple[Floats, Estimate]:
    """Return the head's log-odds in a window, and the parts of which it is sure."""
    cropped = features.crop(window.box)
    rgb = displayed(cropped.image.flattened(), cropped.image.valid)
    odds = subject_head()(dinov2.encode("dinov2", rgb))
    parts, _ = ndimage.label(odds > 0, EIGHT_NEIGHBOURS)
    is_sure = np.isin(parts, parts[odds > max(_SUBJECT_ODDS, _SHARE_OF_HIGHEST * odds.max())])
    plane = resize_plane(np.where(is_sure, odds, -np.abs(odds)), cropped.working_shape)
    return odds, Estimate(np.array([plane, np.zeros_like(plane)]), window)


def sharpened(
    rough: Prediction, features: ImageFeatures, model: str, min_area: int | None
) -> Prediction:
    """Return a classifier's mask with its objects redrawn. Its probabilities stay as they are."""
    labels = rough.labels.copy()
    _remove_specks(labels, rough.classes, min_area)
    objects = np.flatnonzero(rough.classes.objects())
    if max(len(object_areas(labels == k)) for k in objects) > MAX_OBJECTS:  # Cells, and no things.
        note(f"{features.image.name} has over {MAX_OBJECTS} objects, so SAM did not redraw them.")
        return rough
    shape = features.working_shape
    shares = [shrink((labels == k)[None], shape)[0] for k in range(len(rough.classes))]
    planes = log_odds(ndimage.gaussian_filter(shares, _BLUR, axes=(1, 2))) / 2
    is_object = rough.classes.objects()
    window = _window_on(is_object[first_largest(planes)], int(is_object.argmin()), features)
    whole = Estimate(planes, Window(features.whole_box))
    result, is_redrawn = _redrawn(whole, window, rough.classes, features, model)
    labels = np.where(is_redrawn, result.labels, labels)
    _remove_specks(labels, rough.classes, min_area)
    return replace(rough, labels=labels, is_decided=True).where_valid(features.image.valid)


def _redrawn(
    rough: Estimate, window: Window, classes: ClassMap, features: ImageFeatures, model: str
) -> tuple[Prediction, Bools]:
    """Sharpen log-odds in a window. Also return the pixels in which SAM had a say."""
    cropped = features.crop(window.box)
    planes = rough.in_box(window.box, cropped.working_shape)
    encoding = fusion.encoding_of(cropped, model)
    planes, cells = sharpened_classes(encoding, fusion.on_grid(planes), classes.objects())
    estimate = Estimate(fusion.enlarged(planes, cropped.image.shape), window)

    span = slices_of(window.box)
    labels = np.full(features.image.shape, window.surrounding, np.uint8)
    no_scribbles = np.broadcast_to(np.uint8(0), labels.shape)
    labels[span] = labels_on_edges(estimate.planes, cropped.pyramid, no_scribbles[span])
    is_redrawn = np.zeros(labels.shape, bool)
    is_redrawn[span] = resize_ids(cells, cropped.image.shape)
    rows_of = partial(estimate.probability_rows, labels.shape)
    return Prediction(labels, classes, no_scribbles, rows_of, window=window.box), is_redrawn


def _window_on(objects: Bools, surrounding: int, features: ImageFeatures) -> Window:
    """Return the whole image, or a window around objects that are small in it."""
    bounds = bounds_of_cells(objects, features.image.shape)
    return window_for_sam(Window(box_around(bounds, features), surrounding), features)


def _remove_specks(labels: Array, classes: ClassMap, min_area: int | None = None) -> None:
    is_object = classes.objects()
    least_areas = np.zeros(len(classes), np.intp)
    for k in np.flatnonzero(is_object):
        if min_area is None:
            least_areas[k] = _SPECK_SHARE * object_areas(labels == k).max(initial=0)
        else:
            least_areas[k] = min(min_area, labels.size + 1)
    remove_specks(labels, least_areas, int(is_object.argmin()))
