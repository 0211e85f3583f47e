"""How much a volume's voxels look like each class, on a scale that the strokes set.

The constants shape the cues of the voxels' network, so a change needs a refit.
"""

import numpy as np

from segtool.core.arrays import TINY, Floats, Ints
from segtool.refine.volume_filters import VolumeFilters

# The bands are reduced to at most so many directions, in which the classes' strokes differ most.
_MAX_DIRECTIONS = 3
# Intensities are in standard deviations of the strokes. A histogram has so many bins, to this far.
_BINS = 24
_HISTOGRAM_RANGE = 3
# Past this, an intensity is an outlier, such as bone beside soft tissue; likewise a residual.
_MAX_INTENSITY = 5
_MAX_RESIDUAL = 3
# Added to a bin's share of the fullest bin before the logarithm, which is then divided by the
# scale.
_MIN_FREQUENCY = 0.01
_LIKELIHOOD_SCALE = 4
# In object sizes: the reach of a class's local mean, and of the guided filter.
_LOCAL_MEAN_WIDTH = 0.1
_GUIDED_WIDTH = 0.05
# The guided filter takes less variance than this for noise.
_GUIDED_EPSILON = 0.05
# Where a class has less than this probability nearby, its mean in the whole volume takes over.
_GLOBAL_MEAN_WEIGHT = np.float32(1e-4)
# Added to each class's local share, so that every voxel has a rival.
_MIN_SHARE = np.float32(0.01)


class IntensityModel:
    """A volume's intensities, and cues from them. Arrays are (rows, Z, H, W).

    Attributes:
        edges: (Z, H, W), the root of the gradient within each plane.
        changes: Likewise, of that through the planes.
    """

    def __init__(self, colours: Floats, examples: Floats) -> None:
        """`examples` is each class's strokes, or whatever stands in for them."""
        stroke_weights = examples.reshape(len(examples), -1)
        stroke_weights = stroke_weights / np.maximum(stroke_weights.sum(axis=1, keepdims=True), 1)
        balanced = stroke_weights.mean(axis=0)

        def standardised(values: Floats) -> Floats:
            return np.asarray(values / (np.sqrt(values**2 @ balanced)[:, None] + TINY))

        bands = colours.reshape(len(colours), -1)
        bands = standardised(bands - (bands @ balanced)[:, None])
        _, strengths, directions = np.linalg.svd(stroke_weights @ bands.T, full_matrices=False)
        values = standardised(directions[: min(len(examples) - 1, _MAX_DIRECTIONS)] @ bands)
        self._weights = (strengths[: len(values)] + TINY) / (strengths[0] + TINY)
        self._values = values
        self._bins = self._binned(_BINS)
        weighted = values.clip(-_MAX_INTENSITY, _MAX_INTENSITY) * self._weights[:, None]
        self._intensities = weighted.reshape(-1, *colours.shape[1:])

        padded = np.pad(self._intensities[0], 1, mode="edge")
        through = padded[2:, 1:-1, 1:-1] - padded[:-2, 1:-1, 1:-1]
        down = padded[1:-1, 2:, 1:-1] - padded[1:-1, :-2, 1:-1]
        across = padded[1:-1, 1:-1, 2:] - padded[1:-1, 1:-1, :-2]
        self.changes = np.sqrt(np.abs(through) / 2)
        self.edges = np.sqrt(np.hypot(down, across) / 2)

    def _binned(self, count: int) -> Ints:
        bins = (self._values + _HISTOGRAM_RANGE) * (count / 2 / _HISTOGRAM_RANGE)
        return np.asarray(bins.clip(0, count - 1), np.intp)

    def likelihood(self, members: Floats, count: int = _BINS) -> Floats:
        """Return how common each voxel's intensity is in each class, and beside the others.

        `count` is the number of bins.
        """
        smoothing = np.exp(-((np.arange(count) - np.arange(count)[:, None]) ** 2))
        total = np.zeros((len(members), self._bins.shape[1]), np.float32)
        binned = self._bins if count == _BINS else self._binned(count)
        for bins, weight in zip(binned, self._weights, strict=True):
            counts = (
                np.array([np.bincount(bins, row.ravel(), count) for row in members]) @ smoothing
            )
            frequencies = counts / (counts.max(axis=1, keepdims=True) + TINY)
            logs = np.log(frequencies + _MIN_FREQUENCY) * weight / _LIKELIHOOD_SCALE
            lead = logs - logs.max(axis=0)
            total += (logs + lead).astype(np.float32).take(bins, axis=1)
        return total.reshape(members.shape)

    def local_cues(self, previous: Floats, filters: VolumeFilters) -> list[Floats]:
        """Return each class's residual, its rivals', and `previous` after a guided filter."""
        residuals = self._residuals(previous, filters)
        guide = self._intensities[:1]
        guide_and_square = np.concatenate([guide, guide**2])
        guide_mean, square_mean = filters.blur_in_plane(guide_and_square, _GUIDED_WIDTH)
        means = filters.blur_in_plane(previous, _GUIDED_WIDTH)
        covariances = filters.blur_in_plane(previous * guide, _GUIDED_WIDTH) - means * guide_mean
        variance = square_mean - guide_mean**2 + _GUIDED_EPSILON
        guided = means + covariances * ((guide - guide_mean) / variance)
        shares = means + _MIN_SHARE
        weighted = shares * residuals
        rival_residuals = (weighted.sum(axis=0) - weighted) / (shares.sum(axis=0) - shares)
        return [residuals, rival_residuals, guided]

    def _residuals(self, previous: Floats, filters: VolumeFilters) -> Floats:
        """Return each voxel's distance from the mean intensity that each class has around it."""
        weights = previous * previous
        local_weights = filters.blur(weights, _LOCAL_MEAN_WIDTH) + _GLOBAL_MEAN_WEIGHT
        squares = np.zeros_like(previous)
        for intensity in self._intensities:
            global_means = np.tensordot(weights, intensity, 3) / (
                weights.sum(axis=(1, 2, 3)) + TINY
            )
            local_sums = filters.blur(weights * intensity, _LOCAL_MEAN_WIDTH)
            local_sums += global_means[:, None, None, None] * _GLOBAL_MEAN_WEIGHT
            squares += np.square(intensity - local_sums / local_weights)
        return np.asarray(np.minimum(np.sqrt(squares), _MAX_RESIDUAL))
