"""Decide a volume's voxels, given the graph cut's scores on its supervoxels.

Strokes lie on a few planes, and between them the region graph alone lets a class run on or stop
short. So, as in auto-context (Tu and Bai 2010), each round describes a voxel by the last round's
probabilities around it and on the drawn planes, and a small network weighs these cues, for all
classes alike.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats, Ints
from segtool.core.scores import first_largest, margins_of, softmax
from segtool.core.threads import in_parallel
from segtool.learn.network import Network
from segtool.refine.intensity import IntensityModel
from segtool.refine.unary import HARD_CONSTRAINT
from segtool.refine.volume_filters import VolumeFilters

# Each has a network of its own. One network for all rounds lost about 0.02 on hearts.
ROUNDS = 4
# The network decides a voxel unless, in the widest blur, a class's probability is this near to 0 or
# 1 and within twice as much of the voxel's own. The others get the log-odds below.
_DOUBT = 0.01
_SURE_ODDS = np.float32(8)
# So many voxels, with their cues, fit in the processor's cache.
_BLOCK_VOXELS = 8192

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# Widths are in object sizes.
_DENOISING_WIDTH = 0.008
_SHAPE_WIDTHS = (0.025, 0.07, 0.18)
_LIKELIHOOD_WIDTH = 0.03
# The width, and the scale of Z, of two distances to the strokes. The second sees past many planes.
_STROKE_DISTANCES = ((0.06, 1), (0.04, 0.15))
# Distances are logarithms of blurred strokes. These keep them finite, and bring them to about 1.
_MIN_BLURRED = np.float32(1e-30)
_MAX_DISTANCE = 18
_DISTANCE_SCALE = 8
# Margins are divided by these before tanh: the graph cut's, the distances', and the last round's.
_GRAPH_MARGIN = 3
_DISTANCE_MARGIN = 6
_PREVIOUS_MARGIN = 5
# Two classes count as neighbours from about this share of either one's boundary.
_CONTACT_SHARE = 0.05


class Voxels:
    """The cues of one volume. Arrays are (rows, Z, H, W), and Z leads through the drawn planes.

    Attributes:
        start: The graph cut's probabilities.
    """

    def __init__(
        self, colours: Floats, scribbled: Bools, scores: Floats, surrounding: int, spacing: Floats
    ) -> None:
        self.start = softmax(scores)
        self._surrounding = surrounding
        self._scribbled = scribbled.astype(np.float32)
        self._filters = filters = VolumeFilters(1 - self.start[surrounding], scribbled, spacing)
        self._intensity = IntensityModel(filters.blur(colours, _DENOISING_WIDTH), self._scribbled)
        nearness = [
            np.log(filters.exponential_blur(self._scribbled, width, z_scale) + _MIN_BLURRED)
            for width, z_scale in _STROKE_DISTANCES
        ]
        cues: list[Array] = [
            np.tanh(margins_of(scores) / _GRAPH_MARGIN),
            *(np.tanh(margins_of(logs) / _DISTANCE_MARGIN) for logs in nearness),
            *(np.maximum(logs, -_MAX_DISTANCE) / _DISTANCE_SCALE for logs in nearness),
            self._intensity.likelihood(self._scribbled),
            self._intensity.edges,
            filters.plane_distance,
            filters.is_beyond,
            np.arange(len(scores))[:, None, None, None] == surrounding,
        ]
        self._fixed_cues = [np.broadcast_to(cue, scores.shape).ravel() for cue in cues]

    def scores(self, networks: Sequence[Network]) -> Floats:
        """Return the log-odds after a round with each network."""
        probabilities = self.start
        for network in networks:
            scores = self.round(network, probabilities)
            probabilities = softmax(scores)
        return self._without_unmarked_parts(scores)

    def round(self, network: Network, previous: Floats) -> Floats:
        """Return one round's log-odds, given the probabilities of the round before."""
        cues, in_doubt = self.cues(previous)
        odds = np.where(previous > 0.5, _SURE_ODDS, -_SURE_ODDS).ravel()

        def decide(start: int) -> None:
            block = in_doubt[start : start + _BLOCK_VOXELS]
            odds[block] = network(cues_at(cues, block))

        in_parallel(decide, range(0, len(in_doubt), _BLOCK_VOXELS))
        return np.asarray(odds.reshape(previous.shape) + HARD_CONSTRAINT * self._scribbled)

    def cues(self, previous: Floats) -> tuple[list[Array], Ints]:
        """Return flat cues, and the flat positions at which a class is in doubt."""
        makers = [self._shape_cues, self._intensity_cues]
        shape_cues, intensity_cues = in_parallel(lambda make: make(previous), makers)
        widest_blur = shape_cues[0]
        is_mixed = (widest_blur > _DOUBT) & (widest_blur < 1 - _DOUBT)
        in_doubt = np.flatnonzero(is_mixed | (np.abs(widest_blur - previous) > 2 * _DOUBT))
        changing = [cue.ravel() for cue in (*shape_cues, *intensity_cues)]
        return [*self._fixed_cues, *changing], in_doubt

    def _without_unmarked_parts(self, scores: Floats) -> Floats:
        """Give the parts of objects that hold no stroke to the next likeliest class."""
        labels = first_largest(scores)
        for k in set(range(len(scores))) - {self._surrounding}:
            parts, _ = ndimage.label(labels == k, np.ones((3, 3, 3)))
            has_stroke = np.bincount(parts.ravel(), self._scribbled[k].ravel()) > 0
            scores[k, ~has_stroke[parts] & (parts > 0)] = -2 * _SURE_ODDS
        return scores

    def _shape_cues(self, previous: Floats) -> list[Array]:
        filters = self._filters
        fine, middle, wide = (filters.blur_in_plane(previous, width) for width in _SHAPE_WIDTHS)
        # Which class borders on which, as the drawn planes show it.
        other_classes = 1 - np.eye(len(previous), dtype=np.float32)
        on_drawn_planes = previous * filters.drawn_weight
        contact = other_classes * np.tensordot(on_drawn_planes, fine, ((1, 2, 3), (1, 2, 3)))
        contact /= contact.sum(axis=1, keepdims=True) + TINY
        never_touch = other_classes * np.exp(-np.maximum(contact, contact.T) / _CONTACT_SHARE)
        return [
            wide,
            middle,
            fine,
            previous,
            np.tanh(margins_of(np.log(previous + TINY)) / _PREVIOUS_MARGIN),
            np.tensordot(contact.T, middle, 1),
            np.tensordot(contact.T, wide, 1),
            np.tensordot(never_touch, fine, 1),
            np.tensordot(never_touch, middle, 1),
            *filters.from_other_planes(fine),
            *filters.from_other_planes(middle),
        ]

    def _intensity_cues(self, previous: Floats) -> list[Array]:
        filters = self._filters
        likelihood = self._intensity.likelihood(previous * filters.drawn_weight)
        blurred = filters.blur_in_plane(likelihood, _LIKELIHOOD_WIDTH)
        return [likelihood, blurred, *self._intensity.local_cues(previous, filters)]


def cues_at(cues: list[Array], positions: Ints) -> Floats:
    """Return a network's (cues, positions) input."""
    return np.array([cue.take(positions) for cue in cues], np.float32)
