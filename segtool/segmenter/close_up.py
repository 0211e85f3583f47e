"""Close in on a volume's objects, and take their first answer on to the voxels."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Floats
from segtool.core.levels import TOP_LEVEL
from segtool.core.notes import collecting
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import volume_within
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.features.colour import colour_planes
from segtool.refine.edges import EdgeRules, enlarge
from segtool.refine.voxels import Voxels
from segtool.refine.weights import Weights, networks_for
from segtool.segmenter.prediction import Prediction, Softened
from segtool.segmenter.scores import first_answer
from segtool.segmenter.windows import surrounding_of, window_on

_MARGIN = 0.12
_SMALL = 0.08  # Of the volume. So small a window deserves supervoxels of its own.
_FEW, _LEAST_LEVELS = 0.25, 16  # Of all levels, and on each side of the strokes' middle.
_TRUST = 3  # Scores of voxels say more about a border than those of superpixels.
_VOXELS, _MOST_VALUES = 90_000, 2_500_000  # The second is voxels times classes.


@dataclass(frozen=True)
class CloseUp:
    """A window on a volume, around which all is of the class `rest`.

    Attributes:
        scores: (classes, z, h, w), the first answer on the window at a working size.
    """

    window: Box
    rest: int
    features: ImageFeatures
    prompts: Prompts
    scores: Floats

    @classmethod
    def of(
        cls, features: ImageFeatures, prompts: Prompts, settings: Settings, weights: Weights
    ) -> "CloseUp":
        """Find the first answer, and again on a window while its objects are small."""
        features = _in_contrast(features, prompts)
        superpixels, whole = features.superpixels(), features.image.shape
        counts = prompts.counts_in(superpixels.ids, superpixels.count)
        scores = first_answer(features, prompts, counts, settings, weights)[0]
        labels = scores.argmax(axis=0)
        rest = surrounding_of(superpixels, labels)
        window = window_on(features, labels, counts, _MARGIN) or (0, 0, 0, *whole[::-1])
        part, own = features.part(window), prompts.part(window)
        shape = part.image.shape
        framed = replace(own, scribbles=_framed(own.scribbles, window, whole, rest))
        if math.prod(shape) < _SMALL * math.prod(whole) and framed.counts().all():
            with collecting():  # What there is to note has been noted.
                inner = cls.of(part, framed, settings, weights)
            if inner.rest == rest:
                return replace(inner, window=tuple(np.add(inner.window, window[:3] * 2).tolist()))
        most = min(max(_VOXELS, math.prod(shape) // 64), _MOST_VALUES // len(scores))
        small, scale = volume_within(shape, part.image.spacing, most), features.working_scale[2::-1]
        steps = scale * shape / small
        start = scale * window[2::-1] + steps / 2 - 0.5
        planes = [
            ndimage.affine_transform(
                row[superpixels.ids], np.diag(steps), start, small, order=1, mode="nearest"
            )
            for row in scores
        ]
        return cls(window, rest, part, own if own.counts().all() else framed, np.array(planes))

    def voxels(self) -> tuple[Voxels, int]:
        """Return the cues, and the axis that they have first: the one across the drawn planes."""
        shape, scribbles = self.scores.shape[1:], self.prompts.scribbles
        places = np.array(np.unravel_index(self.prompts.some_scribbled(5000)[0], scribbles.shape))
        onward = [np.maximum(places - step[:, None], 0) for step in np.eye(3, dtype=int)]
        runs = [((scribbles[*own] > 0) & (own != places).any(axis=0)).sum() for own in onward]
        axis, cells = int(np.argmin(runs)), np.arange(math.prod(shape)).reshape(shape)
        drawn = self.prompts.counts_in(cells, cells.size).reshape(self.scores.shape) > 0
        colours = colour_planes(self.features.levels_at(shape))
        given: list[Array] = [colours, drawn, self.scores]
        colours, drawn, scores = (own.swapaxes(1, axis + 1).copy() for own in given)
        spacing = self.features.image.spacing * scribbles.shape / shape
        spacing[[0, axis]] = spacing[[axis, 0]]
        return Voxels(colours, drawn, scores, self.rest, spacing), axis

    def prediction(self, rules: EdgeRules) -> Prediction:
        """Return the window's classes at full size."""
        voxels, axis = self.voxels()
        odds = voxels.attached(voxels.odds(networks_for("voxels"), voxels.first))
        planes, spacing = odds.swapaxes(1, axis + 1), self.features.image.spacing
        scribbles = self.prompts.scribbles
        rules, thickness = replace(rules, trust=_TRUST * rules.trust), spacing[0] / max(spacing[1:])
        labels = enlarge(planes, self.features.pyramid, scribbles, rules, thickness)
        return Prediction(labels, self.prompts.classes, scribbles, Softened(planes, labels.shape))


def _in_contrast(features: ImageFeatures, prompts: Prompts) -> ImageFeatures:
    """Stretch a grey volume's levels if its strokes lie in few: soft tissue, beside air and bone.

    Of the most varied class, which is the background if any is, only the nearest quartile counts.
    """
    levels, (pixels, owners) = features.pyramid[0], prompts.some_scribbled(5000)
    if len(levels) > 1 or len(np.unique(owners)) < 2:
        return features
    shades = levels[0][np.unravel_index(pixels, levels.shape[1:])]
    ranges = [np.percentile(shades[owners == k], [5, 25, 75, 95]) for k in np.unique(owners)]
    *others, varied = sorted(ranges, key=np.ptp)
    core = np.append(others, varied[np.abs(varied[1:3] - np.mean(others)).argmin() + 1])
    # In even steps, so that one more stroke seldom needs new supervoxels.
    half = int(2 ** np.ceil(np.log2(max(1.25 * np.ptp(core), _LEAST_LEVELS))))
    if 2 * half > _FEW * (TOP_LEVEL + 1):
        return features
    middle = round((core.min() + core.max()) / half * 2) * half // 4
    return features.stretched(middle - half, middle + half)


def _framed(scribbles: Array, window: Box, whole: tuple[int, ...], rest: int) -> Array:
    """Let a window's sides stand in for the strokes of the surrounding class that lie outside."""
    framed = scribbles.copy()
    for axis, size in enumerate(whole):
        ends = [0] * (window[2 - axis] > 0) + [-1] * (window[5 - axis] < size)
        framed.swapaxes(0, axis)[ends, ::4] = rest + 1
    return np.where(scribbles > 0, scribbles, framed)
