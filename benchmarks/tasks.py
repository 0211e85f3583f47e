"""How each task is scored on one case. The floors, the ablation and the tables all use these.

A task takes a case and a random generator, and returns one figure or several.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from skimage import measure

import segtool
from segtool.core.arrays import Array
from segtool.core.errors import NoSubjectError
from training import protocols, variations
from training.parallel import parallel_map
from training.sets import Case
from training.volumes import Stack

CLICKS = 5
VOLUME_CLICK_RADIUS = 3  # Voxels.


def results_of(task: Callable[..., Any], cases: Sequence[Any]) -> Array:
    """Return a task's figures, with a row for each case."""
    return np.array(parallel_map(task, cases, np.random.default_rng(0)))


def labels_of(case: Case, **options: Any) -> Array:
    """Segment a case from its strokes."""
    return segtool.segment(case.image, case.scribbles, **options).labels


def from_strokes(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU from the case's strokes."""
    return case.iou(labels_of(case, **options))


def from_short_strokes(case: Case, rng: Generator, reach: float, **options: Any) -> float:
    """Return the IoU from a piece of each stroke. `reach` is a share of the image's side."""
    return from_strokes(variations.shortened(case, rng, reach), rng, **options)


def from_box(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU from a slightly loose box."""
    return object_iou(case, box=protocols.box_around(case.truth == 1), **options)


def from_strokes_and_box(case: Case, rng: Generator, **options: Any) -> float:
    """Return the IoU from both together."""
    return from_strokes(case, rng, box=protocols.box_around(case.truth == 1), **options)


def from_one_click(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU from a point at the object's deepest pixel."""
    return object_iou(case, points=[protocols.deepest_in(case.truth == 1)[::-1]], **options)


def from_object_strokes(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU from the case's strokes on the object alone."""
    return object_iou(case, scribbles=case.scribbles * (case.scribbles == 1), **options)


def from_subject(case: Case, _: Generator) -> float:
    """Return the IoU with no prompt. A photo that is said to have no subject scores 0."""
    try:
        return object_iou(case, subject=True)
    except NoSubjectError:
        return 0


def from_rough_mask(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU from a coarse copy of the truth."""
    return object_iou(case, rough=protocols.coarsened(case.truth == 1), **options)


def from_true_mask(case: Case, _: Generator, **options: Any) -> float:
    """Return the IoU that is left when the truth itself is given as a rough mask."""
    return object_iou(case, rough=case.truth == 1, **options)


def after_each_click(case: Case, _: Generator, **options: Any) -> list[float]:
    """Return the IoU from the strokes, and after each click on the largest error."""
    labels = labels_of(case, **options)
    ious = [case.iou(labels)]
    for _ in range(CLICKS):
        if place := protocols.deepest_in_largest_error(labels, case.truth):
            case = protocols.with_click(case, place)
            labels = labels_of(case, **options)
        ious.append(case.iou(labels))
    return ious


def after_clicks(case: Case, rng: Generator, **options: Any) -> float:
    """Return the mean IoU after one to five clicks."""
    return float(np.mean(after_each_click(case, rng, **options)[1:]))


def from_slices(stack: Stack, _: Generator) -> float:
    """Return a volume's IoU from the strokes on its slices."""
    return stack.iou(stack.segmented())


def volume_size(stack: Stack, _: Generator) -> float:
    """Return the volume of the mask over that of the truth."""
    return stack.size(stack.segmented())


def volume_from_box(stack: Stack, _: Generator) -> float:
    """Return the IoU from a slightly loose box around all of a volume's objects."""
    inside = stack.truth > 1
    result = segtool.segment(stack.image, spacing=stack.spacing, box=protocols.box_around(inside))
    return segtool.score(result.mask, inside).iou


def volume_from_one_slice(stack: Stack, _: Generator, box: bool = False, **options: Any) -> float:
    """Return the IoU from a click deep inside a volume's objects, or a box on that slice."""
    inside = stack.truth > 1
    z, y, x = protocols.deepest_in(inside)
    left, top, right, bottom = protocols.box_around(inside[z])
    prompt = {"box": (left, top, z, right, bottom, z + 1)} if box else {"points": [(x, y, z)]}
    result = segtool.segment(stack.image, spacing=stack.spacing, **prompt, **options)
    return segtool.score(result.mask, inside).iou


def volume_after_each_click(stack: Stack, _: Generator) -> list[float]:
    """Return a volume's IoU from its strokes, and after each click on its deepest error."""
    ious = []
    for _ in range(CLICKS + 1):
        labels = stack.segmented()
        ious.append(stack.iou(labels))
        place = protocols.deepest_in_any_slice(labels != stack.truth)
        stack = protocols.with_click(stack, place, VOLUME_CLICK_RADIUS)
    return ious


def volume_after_clicks(stack: Stack, rng: Generator) -> float:
    """Return a volume's mean IoU after one to five clicks."""
    return float(np.mean(volume_after_each_click(stack, rng)[1:]))


def trained(series: list[Case], **options: Any) -> segtool.Model:
    """Train on a series. The model's ids are one less than the cases' classes."""
    images = [case.image for case in series]
    return segtool.train(images, [case.scribbles - 1 for case in series], unmarked=255, **options)


def after_training(
    series: list[Case], _: Generator, sharpen: bool = False, **options: Any
) -> float:
    """Return the mean IoU on the images of a series that have no strokes."""
    model = trained(series, **options)
    unlabelled = [case for case in series if not case.scribbles.any()]
    ious = [
        series_iou(case, model.predict(case.image, sharpen=sharpen).labels + 1)
        for case in unlabelled
    ]
    return float(np.mean(ious))


def area_and_count(series: list[Case], _: Generator) -> list[float]:
    """Return the medians of the objects' area and number over the truth's, without strokes."""
    model = trained(series)

    def figures(labels: Array) -> Array:
        return np.array([np.count_nonzero(labels), measure.label(labels).max()])

    ratios = [
        figures(model.predict(case.image).labels) / figures(case.truth - 1)
        for case in series
        if not case.scribbles.any()
    ]
    return np.median(ratios, axis=0).tolist()


def with_look_alikes(series: list[Case], _: Generator) -> float:
    """Return the mean IoU of --keep-unmarked-regions on each image of a series that has strokes."""
    labelled = [case for case in series if case.scribbles.any()]
    ious = [series_iou(case, labels_of(case, keep_unmarked_regions=True)) for case in labelled]
    return float(np.mean(ious))


def series_iou(case: Case, labels: Array) -> float:
    """Return the mean over the classes other than class 1, the background of a series."""
    pairs = [(labels == k, case.truth == k) for k in range(2, case.truth.max() + 1)]
    ious = [(mask & truth).sum() / max((mask | truth).sum(), 1) for mask, truth in pairs]
    return float(np.mean(ious))


def object_iou(case: Case, **options: Any) -> float:
    """Return the IoU of `.mask` from any prompts."""
    return case.iou(2 - segtool.segment(case.image, **options).mask)
