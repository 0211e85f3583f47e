"""Score an image at full resolution, a tile at a time, with the same result as whole."""

from dataclasses import dataclass

import numpy as np

from segtool.classifier.features import FeatureConfig, PixelFeatures, Tile
from segtool.core.arrays import Bools, Floats
from segtool.core.scores import softmax
from segtool.core.threads import in_parallel, strips
from segtool.features.filters import MARGIN, STEP, FilterBank, guided_filter, layout
from segtool.learn.scorers import Scorer

# The log-odds that a lead of 1 in the scores stands for.
_LOG_ODDS_PER_SCORE = 6
# A smaller probability counts as 0, or the faint doubts of a wide background would outweigh a small
# object in the confidence.
_NEGLIGIBLE_PROBABILITY = 0.02
# So many pixels, with their features, fit in the processor's cache.
_BLOCK_PIXELS = 1 << 14
# From this radius of smoothing, in pixels, the scores of every second pixel do as well as all.
_SUBSAMPLING_RADIUS = 4


@dataclass(frozen=True)
class Smoothing:
    """A guided filter's radius in pixels, and the step in brightness that stops it."""

    radius: int
    edge: float


@dataclass(frozen=True)
class TileScorer:
    """A fitted method at work on one flat image."""

    scorer: Scorer
    config: FeatureConfig
    smoothing: Smoothing
    features: PixelFeatures

    def scores(self, tile: Tile) -> Floats:
        """Return the smoothed scores of a tile, as (classes, h, w)."""
        radius = self.smoothing.radius
        # The filter reaches two radii, and the filter bank needs a start on a multiple of STEP.
        padded = self.features.padded(tile, -(-2 * radius // STEP) * STEP)
        guide = self.features.pixels[padded]
        scores = guided_filter(self._raw_scores(padded), guide, radius, self.smoothing.edge)
        return scores[:, *_relative_to(tile, padded)]

    def _raw_scores(self, tile: Tile) -> Floats:
        config = self.config
        padded = self.features.padded(tile, MARGIN)
        bank = FilterBank(self.features.pixels[padded], config.octaves)
        down, across = _relative_to(tile, padded)
        height, width = down.stop - down.start, across.stop - across.start
        is_from_bank = config.used < len(layout(config.bands)[0])
        step = 2 if self.smoothing.radius >= _SUBSAMPLING_RADIUS else 1
        columns = slice(across.start // step, -(-across.stop // step))

        def score_rows(rows: slice) -> Floats:
            responses = bank.rows(_shifted(rows, down.start), step)
            planes = responses[config.used[is_from_bank], :, columns]
            if not is_from_bank.all():
                patches = self.features.patches_in((_shifted(rows, tile[0].start), tile[1]))
                planes = np.concatenate([planes, patches[:, ::step, ::step]])
            planes *= config.weights[config.used, None, None]
            scores = self.scorer(planes.reshape(len(planes), -1).T).astype(np.float32)
            full_size = scores.T.reshape(-1, *planes.shape[1:]).repeat(step, 1).repeat(step, 2)
            return full_size[:, : rows.stop - rows.start, :width]

        blocks = strips((height, width), _BLOCK_PIXELS * step**2, step)
        is_only_tile = (height, width) == self.features.shape  # Then no other is using the cores.
        parts = in_parallel(score_rows, blocks) if is_only_tile else [*map(score_rows, blocks)]
        return np.concatenate(parts, axis=1)


def probabilities_of(scores: Floats) -> Floats:
    """Turn a method's scores, with the classes first, into probabilities."""
    return softmax(_LOG_ODDS_PER_SCORE * scores)


def expected_overlap(scores: Floats) -> Floats:
    """Return each class's expected intersection and union with the truth, as (2, classes)."""
    probabilities = probabilities_of(scores.reshape(len(scores), -1))
    probabilities *= probabilities > _NEGLIGIBLE_PROBABILITY
    predicted = probabilities == probabilities.max(axis=0)
    intersection = (probabilities * predicted).sum(axis=1)
    union = np.maximum(probabilities, predicted).sum(axis=1)
    return np.array([intersection, union], float)


def confidence_of(overlap: Floats, is_object: Bools) -> float:
    """Return the objects' mean expected IoU. An image that is surely empty gets 1."""
    intersection, union = overlap
    return round(float(((intersection + 1) / (union + 1))[is_object].mean()), 3)


def _relative_to(tile: Tile, outer: Tile) -> Tile:
    return _shifted(tile[0], -outer[0].start), _shifted(tile[1], -outer[1].start)


def _shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
