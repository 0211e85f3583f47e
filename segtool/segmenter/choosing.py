"""Choose what differs between tasks, by learning from some strokes and testing on the others.

With so few images, the better of two close scores is mostly luck. So each choice starts at a value
that suits most tasks, and moves only for a clear gain.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.scores import first_largest
from segtool.features.filters import OCTAVES, layout, smoothed
from segtool.learn.labels import draw, one_hot, training_rows
from segtool.learn.laprls import KernelMachine, ReducedLapRLS
from segtool.segmenter.drawing import Samples
from segtool.segmenter.lessons import Lessons
from segtool.segmenter.methods import SERIES
from segtool.segmenter.recipe import Recipe
from segtool.segmenter.tiles import Tiled

_CLEAR_GAIN = 0.8  # Of the squared error.
_NEARLY = 0.12  # Masks teach if they foresee left-out strokes within this of the learner.
_LOOK_ALIKE = 0.85  # A score at which the strokes overrule a mask.
_MOST_FOLDS, _ROWS, _LANDMARKS = 4, 1500, 150
_FADING = np.array([1, 1, 1, 0.6, 0.4])  # Coarse octaves have few independent samples.
_RADII = (0, 1, 4, 12)


@dataclass(frozen=True)
class Mix:
    """How many octaves count, the weight of colour, the patches' share, and the kernel's width."""

    octaves: int
    colour: float
    patches: float
    sigma: float = 1

    def weights(self, bands: int, spreads: Floats) -> Floats:
        """Return each feature's weight, under which samples lie about 1 from their mean."""
        octaves, is_colour = layout(bands)
        bank = _FADING[octaves] * (octaves < self.octaves)
        bank *= np.where(is_colour, self.colour * min(3 / bands, 1) ** 0.5, 1)
        count = len(spreads) - len(bank)
        share = self.patches * bool(count)
        bank *= ((1 - share) / (bank @ bank)) ** 0.5
        weights = np.append(bank, np.full(count, (share / max(count, 1)) ** 0.5))
        return np.asarray(weights / spreads, np.float32)


# Where the choice starts. A patch is 14 pixels wide, which is too coarse for thin things.
FINE, COMPACT = Mix(3, 0.6, 0.15), Mix(OCTAVES, 1, 0.8)
# Strokes keep away from edges, so filters make edges look like no class. Colour alone does not.
PLAIN = Mix(1, 30, 0, 3)
_PLAIN_ERROR = 0.004
_OTHERS: Mapping[str, tuple[Any, ...]] = {
    "patches": (0.15, 0.5, 0.95),
    "octaves": (3, OCTAVES),
    "colour": (0.3, 3),
    "sigma": (0.5, 2),
}


class Trials:
    """Quick learners on one series, each fitted without a part of its samples."""

    def __init__(self, lessons: Lessons, seed: int) -> None:
        self._lessons, self._spreads, self._seed = lessons, lessons.spreads(), seed

    def recipe(self, mix: Mix) -> Recipe:
        """Return the recipe of a mix, with no leanings and no smoothing yet."""
        lessons = self._lessons
        weights, even = mix.weights(lessons.bands, self._spreads), np.zeros(len(lessons.classes))
        return Recipe(
            lessons.bands,
            weights,
            lessons.projection,
            even.astype(np.float32),
            float(self._spreads[0]) / 3,
        )

    def masks_teach(self) -> bool:
        """Tell whether refined masks find left-out strokes. They miss thin and scattered things."""
        strokes, foreseen = self._lessons.strokes, self._lessons.foreseen
        if not foreseen:  # Full masks need no refining, and show for themselves what they are.
            return all(map(_is_compact, (piece.mask for piece in self._lessons.pieces)))
        tested = strokes[np.isin(strokes.images, list(foreseen))]
        by_learner = self.scores(strokes, tested, replace(COMPACT, patches=0), True).argmax(axis=1)
        by_masks = np.concatenate(list(foreseen.values()))
        own, other = (balanced_accuracy(each, tested.labels) for each in (by_masks, by_learner))
        return own > other - _NEARLY

    def from_masks(self) -> Samples:
        """Return samples of masks and strokes, but not of objects that a mask left out."""
        strokes, masks = self._lessons.strokes, self._lessons.masks
        if not self._lessons.foreseen:
            return masks
        mix = replace(FINE, patches=0.5)
        scores = self._learner(strokes, mix)(self.recipe(mix).samples(masks.raw))
        doubted = (scores.max(axis=1) > _LOOK_ALIKE) & (scores.argmax(axis=1) != masks.labels)
        return Samples.joined(
            [
                strokes[np.arange(0, len(strokes.labels), 4)],
                masks[~doubted],
                strokes[np.unique(strokes.labels, return_index=True)[1]],
            ]
        )

    def best_mix(self, samples: Samples, start: Mix, sigma_is_free: bool) -> Mix:
        """Take colour alone if it makes hardly a fault. Or else try one change after another."""
        plain = PLAIN if sigma_is_free else replace(PLAIN, sigma=start.sigma)
        if (error := self._error(samples, plain)) < _PLAIN_ERROR:
            return plain
        free = {"sigma": sigma_is_free, "patches": bool(self._lessons.projection.size)}
        best, least = start, self._error(samples, start)
        for name, values in _OTHERS.items():
            for value in values if free.get(name, True) else ():
                mix = replace(best, **{name: value})
                if (
                    mix != best
                    and (error := self._error(samples, mix)) < _CLEAR_GAIN * least - 0.004
                ):
                    best, least = mix, error
        return best

    def best_smoothing(self, taught: Samples, by_masks: bool, mix: Mix, recipe: Recipe) -> int:
        """Return the radius with which pieces of the drawn images come out best."""
        found, wanted = [], []
        for piece in self._lessons.pieces:
            truth = piece.mask if by_masks else piece.scribbles
            kept, _ = next(_parts(taught, taught[taught.images == piece.number]))
            tiled = Tiled(self._learner(taught[kept], mix), recipe, piece.image)
            scores = tiled.scores(piece.image.tiles()[0]) + recipe.leanings[:, None, None]
            each = (smoothed(scores, piece.image.pixels, radius, recipe.edge) for radius in _RADII)
            found.append([first_largest(planes)[truth > 0] for planes in each])
            wanted.append(truth[truth > 0] - 1)
        ious = np.array([_mean_iou(each, np.concatenate(wanted)) for each in np.hstack(found)])
        # Of equals, the tidiest. But strokes keep away from edges, and cannot show harm to them.
        equals = np.compress(ious > ious.max() - 0.01, _RADII)
        return int(equals[-1] if by_masks else 1 if 1 in equals else equals[0])

    def scores(self, taught: Samples, tested: Samples, mix: Mix, by_half: bool = False) -> Floats:
        """Score each tested sample by a learner that saw nothing of its part."""
        scores = np.zeros((len(tested.labels), len(self._lessons.classes)))
        for kept, left in _parts(taught, tested, by_half):
            scores[left] = self._learner(taught[kept], mix)(
                self.recipe(mix).samples(tested.raw[left])
            )
        return scores

    def _error(self, samples: Samples, mix: Mix) -> float:
        scores = self.scores(samples, samples, mix)
        return float(((scores.clip(0, 1) - one_hot(samples.labels)) ** 2).mean())

    def _learner(self, samples: Samples, mix: Mix) -> KernelMachine:
        """Fit kernel ridge regression, which is LapRLS without the graph."""
        rng, each = np.random.default_rng(self._seed), _ROWS // len(self._lessons.classes) + 1
        samples = samples[training_rows(samples.labels, each, 0, rng)]
        rows = self.recipe(mix).samples(samples.raw).astype(np.float64)
        landmarks = draw(np.arange(len(rows)), _LANDMARKS, rng)
        system = ReducedLapRLS(rows, one_hot(samples.labels), None, mix.sigma, landmarks)
        return system.solve(SERIES["laprls.gamma1"], 0)


def balanced_accuracy(found: Array, labels: Array) -> float:
    """Return the mean, over the classes, of the share that is right."""
    return float(np.mean([(found[labels == k] == k).mean() for k in np.unique(labels)]))


def _parts(
    taught: Samples, tested: Samples, by_half: bool = False
) -> Iterator[tuple[Bools, Bools]]:
    """Yield what to learn from and what to test: whole images, if the rest show every class."""
    own, others = taught.images % _MOST_FOLDS, tested.images % _MOST_FOLDS
    shown = {len(np.unique(taught.labels[own != part])) for part in range(_MOST_FOLDS)}
    if by_half or shown != {len(np.unique(taught.labels))}:
        own, others = taught.halves, tested.halves
    for part in np.unique(others):
        lone = ~np.isin(taught.labels, taught.labels[own != part])  # A dot has no halves.
        yield (own != part) | lone, others == part


def _is_compact(mask: Array) -> bool:
    """Tell whether most of each class is still that class a patch's half-width away."""
    same = (mask[7:, 7:] == mask[:-7, :-7]) & (mask[7:, 7:] == mask[:-7, 7:])
    inner = mask[7:, 7:].ravel()
    return bool((np.bincount(inner, same.ravel()) >= 0.5 * np.bincount(inner)).all())


def _mean_iou(found: Array, labels: Array) -> float:
    pairs = [(found == k, labels == k) for k in np.unique(labels)]
    return float(np.mean([(own & true).sum() / (own | true).sum() for own, true in pairs]))
