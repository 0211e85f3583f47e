"""--keep-unmarked-regions: train a classifier on one image's prompts, and add what it finds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from segtool.classifier.training import train
from segtool.core.arrays import Array, Bools
from segtool.core.image import Image
from segtool.core.levels import TOP_LEVEL
from segtool.core.notes import collecting, report_no_effect
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts, with_scribbles
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive import options
from segtool.interactive.context import features_for
from segtool.interactive.windows import frame_class
from segtool.methods.defaults import changed_values, series_settings

# The pipeline's own `weigh_together`, which the classifier needs for its pseudo-labels.
Pipeline = Callable[[ImageFeatures, Prompts, Settings], Prediction]

# A look-alike has at least this share of the median area of the marked objects.
_MIN_AREA = 0.1
# From this IoU, the classifier and the pipeline see the same things.
_SAME_THINGS_IOU = 0.75
# Without strokes, a mask's examples keep this share of its objects' size away from borders,
_BORDER_SHARE = 0.05
# and its background's reach this far from the objects. Look-alikes may lie anywhere beyond.
_BACKGROUND_SHARE = 0.25


def add_look_alikes(
    marked: Prediction,
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    pipeline: Pipeline,
) -> Prediction:
    """Return the marked objects, together with the others that look like them."""
    if not options.shows_look_alikes(prompts):
        reason = "look-alikes inside a box are kept anyway, and nothing outside it is"
        report_no_effect(["--keep-unmarked-regions"], reason)
        return marked
    marked_labels = marked.labels_among(prompts.classes)
    scribbles = prompts.scribbles
    needs_examples = prompts.rough is not None or prompts.lacks_background()
    if needs_examples:
        scribbles = np.where(scribbles > 0, scribbles, _examples_in(marked_labels, prompts))
    examples = Prompts(scribbles, prompts.classes)
    if not examples.counts().all():
        return marked

    image = _levels_as_image(features)
    segmenter = partial(pseudo_labels, pipeline, settings)
    # The pseudo-labels call every look-alike background, so any doubt overrules them.
    labelled = [lambda: (image, examples)]
    classifier_settings = _classifier_settings(settings)
    trained = train(labelled, [], classifier_settings, segmenter, "same", overruling_score=0)
    classified = trained.classifier.predict(image)

    surrounding = frame_class(marked_labels)
    is_marked = marked_labels != surrounding
    is_classified = classified.labels != surrounding
    union = np.count_nonzero(is_marked | is_classified)
    see_same_things = np.count_nonzero(is_marked & is_classified) > _SAME_THINGS_IOU * (union + 1)
    are_objects = needs_examples or trained.from_masks or see_same_things
    if are_objects and is_marked.any():
        labels = np.where(_new_objects(is_classified, is_marked), classified.labels, marked_labels)
    else:
        labels = classified.labels
        _report_unused_options(settings)
    labels = with_scribbles(labels, prompts.scribbles)
    return replace(classified, labels=labels, scribbles=prompts.scribbles, confidence=None)


def _report_unused_options(settings: Settings) -> None:
    unused = options.sam_options(settings) + options.refinement_options(settings)
    unused += [key for key in changed_values(settings) if key.startswith("features.")]
    reason = "these look-alikes are thin or scattered, so a pixel classifier makes the whole mask"
    report_no_effect(unused, reason)


def _classifier_settings(settings: Settings) -> Settings:
    """Return the defaults of `train`, with whatever the user has changed that applies there."""
    keys = series_settings(settings.method).values
    changed = {key: value for key, value in changed_values(settings).items() if key in keys}
    return series_settings(settings.method, changed, settings.seed)


def pseudo_labels(pipeline: Pipeline, settings: Settings, image: Image, prompts: Prompts) -> Array:
    """Return the class indices that the pipeline gives, for a classifier to learn from."""
    plain = replace(settings, keep_unmarked_regions=False, pretrained=None)
    with collecting():  # Notes on masks that nobody sees would only puzzle.
        return pipeline(features_for(image, plain), prompts, plain).labels_among(prompts.classes)


def _levels_as_image(features: ImageFeatures) -> Image:
    """Return the levels as a 16-bit image."""
    pixels = np.moveaxis(features.pyramid[0], 0, -1) << 16 - TOP_LEVEL.bit_length()
    return Image(pixels, valid=features.image.valid)


def _examples_in(labels: Array, prompts: Prompts) -> Array:
    """Return scribbles inside a mask's objects, and on the background just around them."""
    is_object = prompts.classes.objects()[labels]
    size = np.count_nonzero(is_object) ** 0.5 / max(ndimage.label(is_object)[1], 1) ** 0.5
    border = 2 * round(_BORDER_SHARE * size) + 1
    is_inner = ndimage.minimum_filter(labels, border) == ndimage.maximum_filter(labels, border)
    is_near = ndimage.maximum_filter(is_object, border + 2 * round(_BACKGROUND_SHARE * size) + 2)
    return np.asarray((labels + 1) * (is_inner & is_near))


def _new_objects(is_classified: Bools, is_marked: Bools) -> Bools:
    """Return the classifier's objects that touch no marked one, and are no specks."""
    parts, _ = ndimage.label(ndimage.binary_opening(is_classified, axes=(-2, -1)))
    marked_parts, _ = ndimage.label(is_marked)
    median_area = np.median(np.bincount(marked_parts[is_marked])[1:])
    is_new = np.bincount(parts.ravel()) > _MIN_AREA * median_area
    is_new[0] = False
    is_new[parts[is_marked]] = False
    return np.asarray(is_new[parts])
