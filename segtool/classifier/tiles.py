"""Score an image at full resolution, a tile at a time, with the same result as whole."""

from dataclasses import dataclass

import numpy as np

from segtool.classifier.features import FeatureConfig, PixelFeatures, Tile
from segtool.classifier.lines import LINE_REACH, line_scores
from segtool.classifier.snapping import SNAP_REACH, snapped
from segtool.core.arrays import Array, Bools, Floats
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
# From this radius of smoothing, in pixels, or with snapping, every second pixel's score is enough.
_SUBSAMPLING_RADIUS = 4
# One sample in so many shows whether an image is familiar. A prime visits every column.
_SAMPLE_STEP = 211


@dataclass(frozen=True)
class Smoothing:
    """What is done to a method's scores.

    Attributes:
        radius: That of a guided filter, in pixels.
        edge: The step in brightness that stops the filter.
        snaps: Whether the borders are then moved onto the image's edges.
        lines: The classes that are smoothed along their lines, in place of that filter.
    """

    radius: int
    edge: float
    snaps: bool = False
    lines: tuple[int, ...] = ()

    @property
    def reach(self) -> int:
        """Return how many pixels away a score can have an effect."""
        return max(2 * self.radius, LINE_REACH * bool(self.lines)) + SNAP_REACH * self.snaps

    def applied(self, scores: Floats, priors: Floats, pixels: Array) -> Floats:
        """Return the final scores of some pixels, from a method's (classes, h, w)."""
        smoothed = guided_filter(scores, pixels, self.radius, self.edge) + priors[:, None, None]
        for k in self.lines:
            smoothed[k] = line_scores(scores[k]) + priors[k]
        return snapped(smoothed, pixels, self.edge) if self.snaps else smoothed


@dataclass(frozen=True)
class TileScorer:
    """A fitted method at work on one flat image."""

    scorer: Scorer
    config: FeatureConfig
    class_priors: Floats
    smoothing: Smoothing
    features: PixelFeatures

    def scores(self, tile: Tile) -> tuple[Floats, Floats]:
        """Return the final scores of a tile as (classes, h, w), and a few of its samples."""
        # The filter bank and the snapping need a start on a multiple of STEP.
        padded = self.features.padded(tile, -(-self.smoothing.reach // STEP) * STEP)
        guide = self.features.pixels_in(padded)
        scores, samples = self.raw_scores(padded)
        scores = self.smoothing.applied(scores, self.class_priors, guide)
        return scores[:, *_relative_to(tile, padded)], samples

    def raw_scores(self, tile: Tile) -> tuple[Floats, Floats]:
        """Return the method's own scores, and a few of the samples that it scored."""
        config = self.config
        padded = self.features.padded(tile, MARGIN)
        bank = FilterBank(self.features.pixels_in(padded), config.octaves)
        down, across = _relative_to(tile, padded)
        height, width = down.stop - down.start, across.stop - across.start
        is_from_bank = config.used < len(layout(config.bands)[0])
        step = 2 if self.smoothing.snaps or self.smoothing.radius >= _SUBSAMPLING_RADIUS else 1
        columns = slice(across.start // step, -(-across.stop // step))

        def score_rows(rows: slice) -> tuple[Floats, Floats]:
            responses = bank.rows(_shifted(rows, down.start), step)
            planes = responses[config.used[is_from_bank], :, columns]
            if not is_from_bank.all():
                patches = self.features.patches_in((_shifted(rows, tile[0].start), tile[1]))
                planes = np.concatenate([planes, patches[:, ::step, ::step]])
            planes *= config.weights[config.used, None, None]
            samples = planes.reshape(len(planes), -1).T
            scores = self.scorer(samples).astype(np.float32)
            full_size = scores.T.reshape(-1, *planes.shape[1:]).repeat(step, 1).repeat(step, 2)
            return full_size[:, : rows.stop - rows.start, :width], samples[::_SAMPLE_STEP].copy()

        blocks = strips((height, width), _BLOCK_PIXELS * step**2, step)
        is_only_tile = len(self.features.tiles()) == 1  # Then no other is using the cores.
        parts = in_parallel(score_rows, blocks) if is_only_tile else [*map(score_rows, blocks)]
        score_parts, sample_parts = zip(*parts, strict=True)
        return np.concatenate(score_parts, axis=1), np.vstack(sample_parts)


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


def confidence_of(overlap: Floats, is_object: Bools, strange_share: float) -> float:
    """Return the objects' mean expected IoU, in the share of the image that is familiar.

    An image that is surely empty gets 1.
    """
    intersection, union = overlap
    expected_iou = ((intersection + 1) / (union + 1))[is_object].mean()
    return round(float(expected_iou * (1 - strange_share)), 3)


def _relative_to(tile: Tile, outer: Tile) -> Tile:
    return _shifted(tile[0], -outer[0].start), _shifted(tile[1], -outer[1].start)


def _shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
