"""Where the two engines meet: masks for a classifier to learn from, and corrections to its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from segtool.classifier.exposure import Exposure
from segtool.classifier.model import PixelClassifier
from segtool.classifier.training import TrainingResult, train
from segtool.classifier.training_set import LabelledImage, UnlabelledImage
from segtool.core.decision import Decision
from segtool.core.image import Image
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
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
    classifier: PixelClassifier, decision: Decision, image: Image, prompts: Prompts
) -> Prediction:
    """Return a classifier's mask, in which strokes correct their own slice."""
    return classifier.predict(image, decision, partial(_corrected, image, prompts))


def _corrected(image: Image, prompts: Prompts, result: Prediction) -> Prediction:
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
