"""Choose what differs between tasks, by learning from some strokes and testing on the others.

With so few images, the better of two close scores is mostly luck. So there are only three presets
of hyperparameters to choose from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from segtool.classifier.familiarity import Familiarity
from segtool.classifier.features import FeatureConfig
from segtool.classifier.lines import is_made_of_lines
from segtool.classifier.sampling import Samples
from segtool.classifier.tiles import Smoothing, TileScorer
from segtool.classifier.training_set import TrainingSet
from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.scores import first_largest
from segtool.features.filters import OCTAVES, layout
from segtool.learn.labels import draw, one_hot, training_rows
from segtool.learn.laprls import KernelMachine, ReducedLapRLS
from segtool.methods.table import SERIES

# The size of a quick learner: the folds of images, its samples and its landmarks.
_MAX_FOLDS = 4
_SAMPLES = 1500
_LANDMARKS = 150
# Objects are compact if masks label left-out strokes within this accuracy of a quick learner,
_COMPACT_ACCURACY_GAP = 0.12
# or, in full masks, if half of each class goes on for so many pixels: half of a DINOv2 patch.
_COMPACT_PIXELS = 7
# Beside the pseudo-labels, one stroke sample in this many is learned from.
_STROKE_STEP = 4
# A mean squared error of the scores that leaves nothing to gain from more features.
_NEGLIGIBLE_ERROR = 0.004
# The weight of each octave. The coarse ones have few independent samples.
_OCTAVE_WEIGHTS = np.array([1, 1, 1, 0.6, 0.4])
# The IoU within which two kinds of smoothing are as good.
_EQUAL_IOU = 0.005
# Smoothing stops at a step of this share of the standard deviation of brightness.
_EDGE_SHARE = 1 / 3


@dataclass(frozen=True)
class Hyperparameters:
    """The names are those of `chosen` in the report.

    Attributes:
        octaves: How many of the filter bank's scales count.
        colour: The weight of colour, beside contrast and shape.
        patches: DINOv2's share of the distance between two samples.
        sigma: The kernel's width.
    """

    octaves: int
    colour: float
    patches: float
    sigma: float = 1

    def feature_weights(self, bands: int, scales: Floats) -> Floats:
        """Return each feature's weight, under which samples lie about 1 from their mean."""
        octave, is_colour = layout(bands)
        bank = _OCTAVE_WEIGHTS[octave] * (octave < self.octaves)
        # Many bands together count no more than three.
        bank *= np.where(is_colour, self.colour * min(3 / bands, 1) ** 0.5, 1)
        patch_count = len(scales) - len(bank)
        patch_share = self.patches * bool(patch_count)
        bank *= ((1 - patch_share) / (bank @ bank)) ** 0.5
        patches = np.full(patch_count, (patch_share / max(patch_count, 1)) ** 0.5)
        return np.asarray(np.append(bank, patches) / scales, np.float32)


# A DINOv2 patch is 14 pixels wide, which is too coarse for thin things.
THIN = Hyperparameters(octaves=3, colour=0.6, patches=0.15)
COMPACT = Hyperparameters(octaves=OCTAVES, colour=1, patches=0.9)
# Strokes keep away from edges, so filters make edges look like no class. Colour alone does not.
COLOUR_ONLY = Hyperparameters(octaves=1, colour=30, patches=0, sigma=3)


class CrossValidation:
    """Quick learners on one training set, each fitted without a fold of its samples."""

    def __init__(self, training_set: TrainingSet, seed: int) -> None:
        self._data = training_set
        self._scales = training_set.feature_scales()
        self._seed = seed
        self._edge = float(self._scales[0]) * _EDGE_SHARE

    def feature_config(self, hyperparameters: Hyperparameters) -> FeatureConfig:
        """Return how pixels become samples under some hyperparameters."""
        weights = hyperparameters.feature_weights(self._data.bands, self._scales)
        return FeatureConfig(self._data.bands, weights, self._data.projection, self._data.levelling)

    def line_classes(self) -> tuple[int, ...]:
        """Return the classes that full masks, or else a learner on the strokes, show as lines."""
        data = self._data
        if data.mask_areas:
            masks = [crop.scribbles.astype(np.intp) - 1 for crop in data.crops]
        else:
            learner = self._quick_learner(data.strokes, THIN)
            no_priors = np.zeros(len(data.classes), np.float32)
            unsnapped = Smoothing(1, self._edge)
            scorers = [
                TileScorer(learner, self.feature_config(THIN), no_priors, unsnapped, crop.features)
                for crop in data.crops
            ]
            masks = [first_largest(each.scores(each.features.tiles()[0])[0]) for each in scorers]
        objects = np.flatnonzero(data.classes.objects()).tolist()
        return tuple(k for k in objects if is_made_of_lines([mask == k for mask in masks]))

    def objects_are_compact(self) -> bool:
        """Tell whether masks find left-out strokes. They miss thin and scattered things."""
        strokes = self._data.strokes
        held_out_labels = self._data.held_out_labels
        if 2 * len(held_out_labels) < len(self._data.crops):
            # Too few images can be segmented. Full masks show for themselves what they are.
            return all(_is_compact(crop.scribbles) for crop in self._data.crops)
        tested = strokes[np.isin(strokes.images, list(held_out_labels))]
        scores = self.scores(strokes, tested, replace(COMPACT, patches=0), by_half=True)
        of_learner = balanced_accuracy(scores.argmax(axis=1), tested.labels)
        of_masks = balanced_accuracy(np.concatenate(list(held_out_labels.values())), tested.labels)
        return of_masks > of_learner - _COMPACT_ACCURACY_GAP

    def with_pseudo_labels(self, overruling_score: float) -> Samples:
        """Return samples of masks and strokes, but not of the look-alikes that a mask left out.

        Those are told by a learner on the strokes alone, from this score for another class.
        """
        strokes = self._data.strokes
        masks = self._data.pseudo_labelled
        if not self._data.held_out_labels:
            return masks
        hyperparameters = replace(THIN, patches=0.5)
        samples = self.feature_config(hyperparameters).samples(masks.raw)
        scores = self._quick_learner(strokes, hyperparameters)(samples)
        is_overruled = (scores.max(axis=1) > overruling_score) & (scores.argmax(1) != masks.labels)
        some_strokes = strokes[np.arange(0, len(strokes.labels), _STROKE_STEP)]
        one_of_each_class = strokes[np.unique(strokes.labels, return_index=True)[1]]
        return Samples.joined([some_strokes, masks[~is_overruled], one_of_each_class])

    def makes_no_mistakes(self, samples: Samples, hyperparameters: Hyperparameters) -> bool:
        """Tell whether left-out samples get almost exactly their class's score."""
        scores = self.scores(samples, samples, hyperparameters)
        return bool(((scores.clip(0, 1) - one_hot(samples.labels)) ** 2).mean() < _NEGLIGIBLE_ERROR)

    def best_smoothing(
        self, samples: Samples, hyperparameters: Hyperparameters, priors: Floats, on_masks: bool
    ) -> Smoothing:
        """Return the strongest smoothing under which the crops match their masks or strokes."""
        config = self.feature_config(hyperparameters)
        edge = self._edge
        candidates = [Smoothing(0, edge), Smoothing(1, edge), Smoothing(1, edge, snaps=True)]
        predicted = []
        expected = []
        for crop in self._data.crops:
            truth = crop.mask if on_masks else crop.scribbles
            for_training, _ = next(_folds(samples, samples[samples.images == crop.image_number]))
            learner = self._quick_learner(samples[for_training], hyperparameters)
            tile = crop.features.tiles()[0]
            scorer = TileScorer(learner, config, priors, candidates[0], crop.features)
            scores, _ = scorer.raw_scores(tile)
            pixels = crop.features.pixels_in(tile)
            masks = [first_largest(each.applied(scores, priors, pixels)) for each in candidates]
            predicted.append([mask[truth > 0] for mask in masks])
            expected.append(truth[truth > 0] - 1)
        ious = np.array([_mean_iou(row, np.concatenate(expected)) for row in np.hstack(predicted)])
        return candidates[int(np.flatnonzero(ious > ious.max() - _EQUAL_IOU)[-1])]

    def line_smoothing(self, lines: tuple[int, ...]) -> Smoothing:
        """Return the smoothing of a series with classes of lines, which snapping would erase."""
        return Smoothing(1, self._edge, lines=lines)

    def squared_error(self) -> float:
        """Return how badly the strokes teach the series, as a sum of three mean squares.

        The first is the error on left-out strokes. The unlabelled images give the others: how far
        their scores are from any class's, and how far their samples are from the labelled images'.
        """
        strokes = self._data.strokes
        error = _squared_error(self.scores(strokes, strokes, THIN), strokes.labels)
        config = self.feature_config(THIN)
        learner = self._quick_learner(strokes, THIN)
        familiarity = self.familiarity(config)
        images = self._data.unlabelled_by_image.values()
        for samples in map(config.samples, images):
            scores = learner(samples)
            doubt = _squared_error(scores, scores.argmax(axis=1))
            error += (doubt + familiarity.squared_distances(samples).mean()) / len(images)
        return error

    def familiarity(self, config: FeatureConfig) -> Familiarity:
        """Return what the labelled images look like under a feature config."""
        kinds = self._data.strokes.raw, self._data.unlabelled_of_labelled
        return Familiarity.of(*map(config.samples, kinds))

    def scores(
        self,
        samples: Samples,
        tested: Samples,
        hyperparameters: Hyperparameters,
        by_half: bool = False,
    ) -> Floats:
        """Score each tested sample by a learner that saw nothing of its fold."""
        config = self.feature_config(hyperparameters)
        scores = np.zeros((len(tested.labels), len(self._data.classes)))
        for for_training, for_testing in _folds(samples, tested, by_half):
            learner = self._quick_learner(samples[for_training], hyperparameters)
            scores[for_testing] = learner(config.samples(tested.raw[for_testing]))
        return scores

    def _quick_learner(self, samples: Samples, hyperparameters: Hyperparameters) -> KernelMachine:
        """Fit kernel ridge regression, which is LapRLS without the graph."""
        rng = np.random.default_rng(self._seed)
        per_class = _SAMPLES // len(self._data.classes) + 1
        samples = samples[training_rows(samples.labels, per_class, 0, rng)]
        rows = self.feature_config(hyperparameters).samples(samples.raw).astype(np.float64)
        landmarks = draw(np.arange(len(rows)), _LANDMARKS, rng)
        system = ReducedLapRLS(
            rows, one_hot(samples.labels), None, hyperparameters.sigma, landmarks
        )
        return system.solve(SERIES["laprls.gamma1"], 0)


def balanced_accuracy(predicted: Array, labels: Array) -> float:
    """Return the mean, over the classes, of the share that is right."""
    return float(np.mean([(predicted[labels == k] == k).mean() for k in np.unique(labels)]))


def classes_with_one_stroke(samples: Samples) -> list[int]:
    """Return those that can be tested only on the other half of the stroke that taught them."""
    classes = np.unique(samples.labels).tolist()
    return [k for k in classes if _unit_of(samples[samples.labels == k]) == "halves"]


def leaves_out_images(samples: Samples) -> bool:
    """Tell whether every class can be tested on an image that did not teach it."""
    classes = np.unique(samples.labels)
    return all(_unit_of(samples[samples.labels == k]) == "images" for k in classes)


def _unit_of(of_class: Samples) -> str:
    """Return the largest unit of which a class has several, as the name of its column."""
    if np.ptp(of_class.images % _MAX_FOLDS):
        return "images"
    return "strokes" if of_class.strokes.any() else "halves"


def _folds(
    samples: Samples, tested: Samples, by_half: bool = False
) -> Iterator[tuple[Bools, Bools]]:
    """Yield the samples to learn from and those to test.

    A class is left out by whole images if it can be, or else by whole strokes or by halves.
    """
    folds = np.zeros_like(samples.labels)
    tested_folds = np.zeros_like(tested.labels)
    for k in np.unique(samples.labels):
        unit = "halves" if by_half else _unit_of(samples[samples.labels == k])
        for numbers, each in ((folds, samples), (tested_folds, tested)):
            numbers[each.labels == k] = getattr(each, unit)[each.labels == k] % _MAX_FOLDS
    for fold in np.unique(tested_folds):
        only_here = ~np.isin(samples.labels, samples.labels[folds != fold])  # A dot has no halves.
        yield (folds != fold) | only_here, tested_folds == fold


def _squared_error(scores: Floats, labels: Ints) -> float:
    """Return the mean over the classes, so that a rare one counts as much as the background."""
    errors = ((scores.clip(0, 1) - np.eye(scores.shape[1])[labels]) ** 2).sum(axis=1)
    return float(np.mean([errors[labels == k].mean() for k in np.unique(labels)]))


def _is_compact(mask: Array) -> bool:
    step = _COMPACT_PIXELS
    here = mask[step:, step:]
    goes_on = (here == mask[:-step, :-step]) & (here == mask[:-step, step:])
    return bool((np.bincount(here.ravel(), goes_on.ravel()) >= np.bincount(here.ravel()) / 2).all())


def _mean_iou(predicted: Array, labels: Array) -> float:
    pairs = [(predicted == k, labels == k) for k in np.unique(labels)]
    return float(np.mean([(mask & truth).sum() / (mask | truth).sum() for mask, truth in pairs]))
