"""Where the two engines meet: masks for a classifier to learn from, and corrections to its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from segtool.classifier.exposure import Exposure
from segtool.classifier.model import PixelClassifier
from segtool.classifier.training import TrainingResult, train
from segtool.classifier.training_set import LabelledImage, UnlabelledImage
from segtool.core.decision import Decision
from segtool.core.image import Image, check_flat
from segtool.core.notes import report_no_effect
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import features_for
from segtool.interactive.look_alikes import pseudo_labels
from segtool.interactive.pipeline import weigh_together
from segtool.methods.defaults import image_settings


def train_classifier(
    labelled: Sequence[LabelledImage],
    unlabelled: Sequence[UnlabelledImage],
    settings: Settings,
    exposure: Exposure,
) -> TrainingResult:
    """Train, with pseudo-labels from the pipeline's defaults."""
    segmenter = partial(pseudo_labels, weigh_together, image_settings(seed=settings.seed))
    return train(labelled, unlabelled, settings, segmenter, exposure)


def predict_and_correct(
    classifier: PixelClassifier,
    decision: Decision,
    features: ImageFeatures,
    prompts: Prompts | None = None,
    sam: str | None = None,
) -> Prediction:
    """Return a classifier's mask, which any `sam` sharpens, and then any strokes correct."""
    if sam is not None:
        check_flat(features.image, "--sharpen")
        if classifier.smoothing.lines:
            report_no_effect(["--sharpen"], "this model finds lines, which SAM cannot follow")
            sam = None

    def finished(result: Prediction) -> Prediction:
        if sam is not None:
            from segtool.interactive.sharpening import sharpened  # Slow to import.

            with serial_blas():
                result = sharpened(result, features, sam, decision.min_area)
        return result if prompts is None else _corrected(features.image, prompts, result)

    return classifier.predict(features.image, decision, finished)


def _corrected(image: Image, prompts: Prompts, result: Prediction) -> Prediction:
    """Strokes correct their own slice."""
    settings = image_settings()
    label_planes = result.labels.reshape(-1, *image.shape[-2:])
    scribble_planes = prompts.scribbles.reshape(label_planes.shape)
    for plane, labels, scribbles in zip(image.planes(), label_planes, scribble_planes, strict=True):
        if scribbles.any():
            exact = Prompts(scribbles, prompts.classes, prompts.box, rough=labels)
            corrected = weigh_together(
                features_for(plane, settings), exact, settings, keeps_rough=True
            )
            labels[:] = corrected.labels_among(prompts.classes)
    return replace(result, labels=label_planes.reshape(image.shape), scribbles=prompts.scribbles)
