"""Part the objects that touch, as a model learns to from label images of instances.

A second learner tells each object's core from its rim and the background. Its probability deepens
the necks between objects, where the watershed of objects/splitting.py then cuts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage import measure

from segtool.classifier.tiles import TileScorer, probabilities_of
from segtool.core.arrays import Array, Bools, Floats
from segtool.learn.scorers import Scorer
from segtool.objects.finding import objects_of
from segtool.objects.matching import object_scores
from segtool.objects.splitting import NECK, split

# An object's core is deeper inside it than this share of its deepest pixel.
_CORE_DEPTH = 0.45
# The probability of a core is smoothed over so many pixels, and never counts as less than this.
_CORE_SIGMA = 2
_MIN_PROBABILITY = 0.02
# Pairs of a neck and a power. The first suits nuclei, and was chosen on four series of them. The
# next are for cells that form a sheet with no necks, and for objects that have necks of their own.
_RULES = ((NECK, 0.2), (0.7, 1.0), (0.5, 0.25), (0.0, 0.0))
# Another rule must gain so much F1, since the learners have seen the images that test it.
_CLEAR_GAIN = 0.1


@dataclass(frozen=True, eq=False)
class Parting:
    """How a model parts its objects.

    Attributes:
        cores: It takes the classifier's samples. Its class 1 is the core of an object.
        neck: As in objects/splitting.py.
        power: Of the core's probability, by which depth is scaled.
    """

    cores: Scorer
    neck: float
    power: float

    @classmethod
    def best_for(
        cls, cores: Scorer, examples: Sequence[tuple[TileScorer, Bools, Array]], min_area: int
    ) -> "Parting":
        """Choose a rule on some images, each with its predicted mask and its true instances."""
        candidates = [cls(cores, *rule) for rule in _RULES]
        f1 = np.zeros(len(candidates))
        for scorer, mask, instances in examples:
            truth = objects_of((instances > 0).view(np.uint8), instances, False, 0).numbers
            probability = candidates[0].core_probability(scorer)
            for place, candidate in enumerate(candidates):
                numbers = candidate.parted(mask, probability, np.ones(2), min_area)
                f1[place] += object_scores(numbers, truth)["f1"] / len(examples)
        f1[0] += _CLEAR_GAIN
        return candidates[int(f1.argmax())]

    def core_probability(self, scorer: TileScorer) -> Floats:
        """Return it for the flat image that a classifier is at work on."""
        of_cores = replace(scorer, scorer=self.cores)
        probability = np.empty(scorer.features.shape, np.float32)
        for tile in scorer.features.tiles():
            probability[tile] = probabilities_of(of_cores.raw_scores(tile)[0])[1]
        return np.asarray(ndimage.gaussian_filter(probability, _CORE_SIGMA) + _MIN_PROBABILITY)

    def parted(self, mask: Bools, probability: Floats, spacing: Floats, min_area: int) -> Array:
        """Number a mask's objects from 1. Those of fewer pixels than `min_area` are left out."""
        numbers = measure.label(mask, connectivity=mask.ndim).astype(np.int32)
        split(numbers, spacing, self.neck, probability**self.power)
        return objects_of(mask.view(np.uint8), numbers, False, min_area).numbers


def cores_of(instances: Array) -> Bools:
    """Return the inner part of each object, given numbers from 1 with no wide gaps."""
    is_core = np.zeros(instances.shape, bool)
    for number, box in enumerate(ndimage.find_objects(instances), 1):
        if box is not None:
            # The image's border is no edge of an object, so the margin ends there.
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
            depth = ndimage.distance_transform_edt(instances[box] == number)
            is_core[box] |= depth > _CORE_DEPTH * depth.max()
    return is_core
