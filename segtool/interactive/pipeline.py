"""Weigh a picture of prompts, which has no order, all at once."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Ints
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts, is_on_one_slice
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.backends import Backend, backend_for
from segtool.interactive.context import Context
from segtool.interactive.corrections import joined_gain
from segtool.interactive.edges import follow_thin_strokes, refine_edges
from segtool.interactive.options import check_options, report_unused_options
from segtool.methods.published import classify_pixels
from segtool.refine.corrector import OWN, RIVAL, Correction
from segtool.refine.strokes import connected_parts


def weigh_together(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    keeps_rough: bool = False,
) -> Prediction:
    """Give every pixel a class.

    With `keeps_rough`, the rough mask is a finished one, which the strokes only correct.
    """
    check_options(features.image, prompts, settings, keeps_rough)
    with serial_blas():
        if settings.refine or keeps_rough:
            result = _marked_objects(features, prompts, settings, keeps_rough)
        else:
            result = classify_pixels(features, prompts, settings)
        if settings.refine and settings.keep_unmarked_regions:
            from segtool.interactive.look_alikes import add_look_alikes  # Slow to import.

            result = add_look_alikes(result, features, prompts, settings, weigh_together)
    if not (settings.pretrained is not None and is_on_one_slice(prompts.box)):  # It is followed.
        result = result.inside_box(prompts.box)
    result = result.where_valid(features.image.valid)
    if prompts.instances is None:
        return result
    from segtool.interactive.instances import with_instances  # Slow to import.

    return with_instances(result, features, prompts)


def _marked_objects(
    features: ImageFeatures, prompts: Prompts, settings: Settings, keeps_rough: bool
) -> Prediction:
    context = Context.of(features, prompts, settings, keeps_rough)
    report_unused_options(settings, context)
    backend = backend_for(features, context.settings)
    if context.keeps_rough:
        assert context.initial.rough is not None
        result = Prediction.given(context.initial.rough, context.initial.classes)
    else:
        prepared = backend.prepared(context)
        result = refine_edges(backend.estimate(prepared), prepared)
    if context.initial is not context.prompts:
        instances = None if prompts.rough is None else prompts.instances
        if instances is not None:
            instances = context.orientation.turn(instances)
        result = _with_corrections(result, context, backend, instances)
    return follow_thin_strokes(result, context).turned(context.orientation.inverse())


def _with_corrections(
    result: Prediction, context: Context, backend: Backend, instances: Array | None
) -> Prediction:
    """Make the corrections as a user would have: one by one, and the deepest error first.

    A stroke counts only once the mask contradicts it. None takes from a numbered object of the
    rough mask that it does not touch.
    """
    counted = context.initial.scribbles.copy()
    waiting = strokes_of(context.prompts.scribbles * (counted == 0))
    labels = result.labels.copy()
    is_object = result.classes.objects()

    def correction_by(k: int, pixels: Ints) -> Correction:
        """Return a stroke's correction, whose marks are still classes and not yet sides."""
        features = context.features
        contradicted = pixels[labels[*pixels.T] != k]
        return Correction(
            features.pyramid,
            features.image.spacing,
            labels == k,
            counted,
            contradicted,
            bool(is_object[k]),
        )

    while due := [(k, pixels) for k, pixels in waiting if (labels[*pixels.T] != k).any()]:
        due.sort(key=lambda stroke: -correction_by(*stroke).by_frame().gap_and_size[0])
        for k, pixels in due:
            if (labels[*pixels.T] == k).all():
                continue
            counted[*pixels.T] = k + 1
            sides = np.full(len(is_object) + 1, RIVAL, np.uint8)
            sides[[0, k + 1]] = 0, OWN
            correction = replace(correction_by(k, pixels), marks=sides[counted])
            window, odds = backend.correct(correction, result.window)
            span, gain = joined_gain(correction, window, odds, instances)
            labels[span][gain] = k
        waiting = [(k, pixels) for k, pixels in waiting if not counted[*pixels[0]]]
    return replace(result.with_labels(labels), scribbles=context.prompts.scribbles)


def strokes_of(scribbles: Array) -> list[tuple[int, Ints]]:
    """Return the class and the (n, axes) pixels of each separate stroke, the largest first."""
    flat = np.flatnonzero(scribbles)
    if not len(flat):
        return []
    classes = scribbles.flat[flat] - 1
    numbers = connected_parts(flat, scribbles.shape, classes)
    members = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    return [
        (int(classes[each[0]]), np.transpose(np.unravel_index(flat[each], scribbles.shape)))
        for each in sorted(members, key=len, reverse=True)
    ]
