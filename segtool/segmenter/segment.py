"""Segment one image from its own prompts: fit, predict, refine."""

from dataclasses import replace
from typing import TYPE_CHECKING

from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.refine.edges import EdgeRules
from segtool.refine.weights import FITTED, Weights
from segtool.segmenter.mending import mend
from segtool.segmenter.model import Model, fit, predict
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.refining import features_for, oriented, refine

if TYPE_CHECKING:
    from segtool.pretrained.runtime import Networks


def pretrained_networks(settings: Settings) -> "Networks":
    """Return the pretrained model: SAM in refinement, and DINOv2 for a trained model."""
    from segtool.pretrained.runtime import networks_of

    return networks_of(settings.pretrained, "sam2" if settings.refine else "dinov2")


def warm_up(features: ImageFeatures, settings: Settings) -> None:
    """Do now what depends on the image alone, so that the first strokes are answered quickly."""
    if settings.refine:
        with serial_blas():
            oriented(features, settings)[1].superpixels()
    if settings.pretrained is not None:
        from segtool.pretrained.fusion import encoding_of

        encoding_of(features, settings.pretrained)


def segment_image(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    level: int = 0,
    weights: Weights = FITTED,
    rules: EdgeRules = EdgeRules(),
) -> Prediction:
    """Segment an image from its prompts. Without an outline, its scribbles show every class.

    Above level 0 of the pyramid, the result is a preview. Benchmarks vary `weights` and `rules`.
    """
    if prompts.is_outlined() or settings.pretrained is not None:
        check_flat(features.image, "A box, a rough mask or SAM")
    if prompts.is_exact:
        with serial_blas():
            return mend(features, prompts, level)
    if prompts.is_outlined() and not settings.refine:
        raise InputError(
            "With --no-refine, only strokes count; leave out the box or the rough mask."
        )
    with serial_blas():
        if not settings.refine:
            return predict(fit([(features, prompts)], settings), features, prompts, level)
        if settings.keep_unmarked_regions and not (settings.pretrained or prompts.is_outlined()):
            from segtool.segmenter.look_alikes import with_look_alikes  # It needs ndimage.

            return with_look_alikes(features, prompts, settings, level)
        return refine(features, prompts, settings, level, weights, rules)


def apply_model(model: Model, features: ImageFeatures, prompts: Prompts) -> Prediction:
    """Return a trained model's answer, in which scribbles of its classes correct their slice."""
    found, image = predict(model, features), features.image
    labels, scribbles = (
        own.reshape(-1, *image.shape[-2:]) for own in (found.labels, prompts.scribbles)
    )
    with serial_blas():
        for plane, own, drawn in zip(image.planes(), labels, scribbles, strict=True):
            if drawn.any():
                given = replace(prompts, scribbles=drawn, rough=own)
                own[:] = mend(features_for(plane, model.settings), given, 0).labels
    return replace(found, labels=labels.reshape(image.shape), scribbles=prompts.scribbles)
