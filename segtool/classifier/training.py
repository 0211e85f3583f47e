"""Train on a series: strokes on a few images, and unlabelled samples from all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segtool.classifier.cross_validation import (
    COLOUR_ONLY,
    COMPACT,
    THIN,
    CrossValidation,
    Hyperparameters,
    balanced_accuracy,
)
from segtool.classifier.features import FeatureConfig
from segtool.classifier.model import PixelClassifier
from segtool.classifier.sampling import Samples
from segtool.classifier.tiles import confidence_of, expected_overlap
from segtool.classifier.training_set import LabelledImage, Segmenter, TrainingSet, UnlabelledImage
from segtool.core.arrays import Floats
from segtool.core.settings import AUTO, Settings
from segtool.core.threads import serial_blas
from segtool.learn.labels import UNLABELLED
from segtool.learn.scorers import Scorer
from segtool.methods.fitting import Problem

# From this score for another class, a learner on the strokes alone overrules a pseudo-label.
_OVERRULING_SCORE = 0.85
# The score that a class gains for each factor of e by which it is more common.
_PRIOR_WEIGHT = 0.12
# The classes' shares are counted on about so many samples, and this is added to each.
_PRIOR_SAMPLES = 5000
_MIN_CLASS_SHARE = 0.01


@dataclass(frozen=True)
class TrainingResult:
    """A classifier, and what training found out.

    Attributes:
        accuracy: The share of left-out strokes that were predicted right, averaged over classes.
        confidences: Of each unlabelled image that was sampled, by its place in their list.
        from_masks: Whether the objects are compact, so that it learned from pseudo-labels too.
    """

    classifier: PixelClassifier
    accuracy: float
    confidences: dict[int, float]
    hyperparameters: Hyperparameters
    from_masks: bool


def train(
    labelled: Sequence[LabelledImage],
    unlabelled: Sequence[UnlabelledImage],
    settings: Settings,
    segmenter: Segmenter,
    overruling_score: float = _OVERRULING_SCORE,
) -> TrainingResult:
    """Learn from images whose prompts share one ClassMap, and between them show all of it."""
    with serial_blas():
        data = TrainingSet(labelled, unlabelled, settings, segmenter)
        validation = CrossValidation(data, settings.seed)
        from_masks = validation.objects_are_compact()
        samples = validation.with_pseudo_labels(overruling_score) if from_masks else data.strokes

        chosen = _hyperparameters_for(validation, samples, from_masks, settings)
        if settings.values.get("graph.sigma") == AUTO:
            settings = settings.updated({"graph.sigma": chosen.sigma})

        config = validation.feature_config(chosen)
        scorer = _fit(data, samples, config, settings)
        if chosen.octaves == COLOUR_ONLY.octaves:  # Classes that never overlap meet half-way.
            priors = np.zeros(len(data.classes), np.float32)
        else:
            priors = _class_priors(scorer, config.samples(data.unlabelled), len(data.classes))
        smoothing = validation.best_smoothing(samples, chosen, priors, on_masks=from_masks)
        classifier = PixelClassifier(scorer, config, priors, smoothing, data.classes, settings)

        left_out = validation.scores(samples, data.strokes, chosen).argmax(axis=1)
        accuracy = balanced_accuracy(left_out, data.strokes.labels)
        confidences = {
            place: _confidence_on(raw, classifier)
            for place, raw in data.unlabelled_by_image.items()
        }
    return TrainingResult(classifier, accuracy, confidences, chosen, from_masks)


def _hyperparameters_for(
    validation: CrossValidation, samples: Samples, is_compact: bool, settings: Settings
) -> Hyperparameters:
    """Take colour alone if that is enough, and otherwise the preset for the objects' shape."""
    presets = [COLOUR_ONLY, COMPACT if is_compact else THIN]
    sigma = settings.values.get("graph.sigma", presets[1].sigma)
    if sigma != AUTO:
        presets = [replace(preset, sigma=sigma) for preset in presets]
    colour_only, by_shape = presets
    return colour_only if validation.makes_no_mistakes(samples, colour_only) else by_shape


def _fit(data: TrainingSet, labelled: Samples, config: FeatureConfig, settings: Settings) -> Scorer:
    samples = np.vstack([config.samples(labelled.raw), config.samples(data.unlabelled)])
    labels = np.append(labelled.labels, np.full(len(data.unlabelled), UNLABELLED))
    return Problem.of_samples(samples, labels, data.classes, settings, data.rng).fit()


def _class_priors(scorer: Scorer, unlabelled: Floats, class_count: int) -> Floats:
    """The method learns from equally many samples of each class, so favour the common ones now."""
    predicted = scorer(unlabelled[:: len(unlabelled) // _PRIOR_SAMPLES + 1]).argmax(axis=1)
    shares = np.bincount(predicted, minlength=class_count) / len(predicted) + _MIN_CLASS_SHARE
    return np.asarray(_PRIOR_WEIGHT * np.log(shares / shares.max()), np.float32)


def _confidence_on(raw: Floats, classifier: PixelClassifier) -> float:
    scores = classifier.scorer(classifier.feature_config.samples(raw)) + classifier.class_priors
    return confidence_of(expected_overlap(scores.T), classifier.classes.objects())
