"""Train on a series: strokes on a few images, and unlabelled samples from all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segtool.classifier.confusion import Confusion
from segtool.classifier.cross_validation import (
    COLOUR_ONLY,
    COMPACT,
    THIN,
    CrossValidation,
    Hyperparameters,
    classes_with_one_stroke,
    leaves_out_images,
)
from segtool.classifier.exposure import Exposure
from segtool.classifier.exposure_choice import levelling_for
from segtool.classifier.familiarity import UNLIKE_SHARE
from segtool.classifier.features import FeatureConfig
from segtool.classifier.model import PixelClassifier
from segtool.classifier.parting import Parting
from segtool.classifier.sampling import Samples
from segtool.classifier.specks import least_area
from segtool.classifier.tiles import confidence_of, expected_overlap
from segtool.classifier.training_set import LabelledImage, Segmenter, TrainingSet, UnlabelledImage
from segtool.core.arrays import Floats, Ints
from segtool.core.scores import first_largest
from segtool.core.settings import AUTO, SETTINGS, Settings
from segtool.core.threads import serial_blas
from segtool.learn.labels import UNLABELLED
from segtool.learn.scorers import Scorer
from segtool.methods.fitting import Problem

# From this score for another class, a learner on the strokes alone overrules a pseudo-label.
_OVERRULING_SCORE = 0.85
# The score that a class gains for each factor of e by which it is more common.
_PRIOR_WEIGHT = 0.24
# Samples from masks need less, since those on the borders already show where a class ends.
_MASK_PRIOR_WEIGHT = 0.11
# A rarer class counts as this many times as common. Plain odds would shrink it where in doubt.
_RARE_CLASS_FAVOUR = 4
# The scores of lines are sharpened, so their share counts twice over. Under these odds, the fainter
# lines would break up.
_LINE_FAVOUR = 5
_MIN_LINE_ODDS = 0.1
# More landmarks are slower, and gain only on lines, which are faint.
_LINE_LANDMARK_FACTOR = 2.5
# The classes' shares are counted on about so many samples, and this is added to each.
_PRIOR_SAMPLES = 5000
_MIN_CLASS_SHARE = 0.01


@dataclass(frozen=True)
class TrainingResult:
    """A classifier, and what training found out.

    Attributes:
        confusion: What left-out strokes were taken for.
        one_stroke: The classes whose accuracy flatters, since they have only one stroke.
        confidences: Of each unlabelled image that was sampled, by its place in their list.
        unlike: The places of those that look unlike every labelled image.
        from_masks: Whether the objects are compact, so that it learned from pseudo-labels too.
    """

    classifier: PixelClassifier
    confusion: Confusion
    one_stroke: list[int]
    confidences: dict[int, float]
    unlike: list[int]
    hyperparameters: Hyperparameters
    from_masks: bool


def train(
    labelled: Sequence[LabelledImage],
    unlabelled: Sequence[UnlabelledImage],
    settings: Settings,
    segmenter: Segmenter,
    exposure: Exposure,
    overruling_score: float = _OVERRULING_SCORE,
) -> TrainingResult:
    """Learn from images whose prompts share one ClassMap, and between them show all of it."""
    with serial_blas():
        levelling = levelling_for(labelled, unlabelled, settings, exposure)
        data = TrainingSet(labelled, unlabelled, settings, segmenter, levelling)
        validation = CrossValidation(data, settings.seed)
        lines = validation.line_classes()
        from_masks = not lines and validation.objects_are_compact()
        samples = validation.with_pseudo_labels(overruling_score) if from_masks else data.strokes

        chosen = _hyperparameters_for(validation, samples, from_masks, settings)
        if settings.values.get("graph.sigma") == AUTO:
            settings = settings.updated({"graph.sigma": chosen.sigma})

        config = validation.feature_config(chosen)
        scorer = _fit(data, samples, config, _for_lines(settings) if lines else settings)
        if chosen.octaves == COLOUR_ONLY.octaves:  # Classes that never overlap meet half-way.
            priors = np.zeros(len(data.classes), np.float32)
        else:
            weight = _MASK_PRIOR_WEIGHT if from_masks or data.mask_areas else _PRIOR_WEIGHT
            priors = weight * _log_priors(scorer, config.samples(data.unlabelled), lines)
        if lines:
            smoothing = validation.line_smoothing(lines)
        else:
            smoothing = validation.best_smoothing(samples, chosen, priors, on_masks=from_masks)
        # Thin things are found in pieces, which must stay.
        least_areas = _least_areas(data) * (smoothing.snaps or bool(data.cores))
        familiarity = validation.familiarity(config)
        classifier = PixelClassifier(
            scorer, config, priors, smoothing, least_areas, familiarity, data.classes, settings
        )
        if data.cores:
            classifier = replace(classifier, parting=_parting_for(classifier, data))

        # Within one image, pseudo-labels would give away the strokes that are left out.
        teaching = samples if leaves_out_images(data.strokes) else data.strokes
        left_out = validation.scores(teaching, data.strokes, chosen) + priors
        confusion = Confusion.of(left_out.argmax(axis=1), data.strokes.labels, len(data.classes))
        confidences, unlike = _on_unlabelled_images(classifier, data)
    one_stroke = classes_with_one_stroke(data.strokes)
    return TrainingResult(
        classifier, confusion, one_stroke, confidences, unlike, chosen, from_masks
    )


def _for_lines(settings: Settings) -> Settings:
    key = "laprls.landmarks"
    if key not in settings.values:
        return settings
    return settings.updated(
        {key: int(min(_LINE_LANDMARK_FACTOR * settings[key], SETTINGS[key].high))}
    )


def _parting_for(classifier: PixelClassifier, data: TrainingSet) -> Parting:
    cores = _fit(data, Samples.joined(data.cores), classifier.feature_config, classifier.settings)
    examples = []
    for crop in data.crops:
        assert crop.instances is not None
        scorer = classifier.tile_scorer(crop.features)
        scores, _ = scorer.scores(crop.features.tiles()[0])
        examples.append((scorer, data.classes.objects()[first_largest(scores)], crop.instances))
    return Parting.best_for(cores, examples, int(classifier.least_areas.max()))


def _least_areas(data: TrainingSet) -> Ints:
    areas = [np.array(data.mask_areas[k], np.intp) for k in range(len(data.classes))]
    return np.array([*map(least_area, areas)])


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


def _log_priors(scorer: Scorer, unlabelled: Floats, lines: tuple[int, ...]) -> Floats:
    """The method learns from equally many samples of each class, so favour the common ones now."""
    scores = scorer(unlabelled[:: len(unlabelled) // _PRIOR_SAMPLES + 1])
    shares = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) / len(scores)
    shares += _MIN_CLASS_SHARE
    shares /= shares.max()
    odds = _RARE_CLASS_FAVOUR * shares
    for k in lines:
        odds[k] = max(_LINE_FAVOUR * shares[k] ** 2, _MIN_LINE_ODDS)
    return np.asarray(np.log(np.minimum(odds, 1)), np.float32)


def _on_unlabelled_images(
    classifier: PixelClassifier, data: TrainingSet
) -> tuple[dict[int, float], list[int]]:
    """Return the confidence of each by its place, and the places of those unlike the labelled."""
    confidences = {}
    unlike = []
    for place, raw in data.unlabelled_by_image.items():
        samples = classifier.feature_config.samples(raw)
        overlap = expected_overlap((classifier.scorer(samples) + classifier.class_priors).T)
        strange_share = float(classifier.familiarity.is_strange(samples).mean())
        confidences[place] = confidence_of(overlap, classifier.classes.objects(), strange_share)
        if strange_share > UNLIKE_SHARE:
            unlike.append(place)
    return confidences, unlike
