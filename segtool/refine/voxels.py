"""Decide a volume's voxels, given scores on its supervoxels.

Strokes lie on a few planes, and between them the region graph alone lets a class run on or stop
short. So, as in auto-context (Tu and Bai 2010), each round describes a voxel by the last round's
probabilities around it and on the drawn planes, and a small network weighs these cues, for all
classes alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
# The network decides a voxel unless, in the widest blurs, a class's probability is this near to 0
# or 1 and within twice as much of the voxel's own. The others get the log-odds below.
_DOUBT = 0.01
_SURE_ODDS = np.float32(8)
# Where the strokes' intensities favour a class by this much, of at most 2.3, and the supervoxels
# agree, it gets these log-odds. Or the networks would taper a sharp object as organs taper.
_CLEAR_LIKELIHOOD = 2
_CLEAR_ODDS = np.float32(2)
_FINE_BINS = 96  # Enough to tell two soft tissues apart, when air is drawn too.
# So many voxels, with their cues, fit in the processor's cache.
_BLOCK_VOXELS = 8192

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# Widths are in object sizes.
_DENOISING_WIDTH = 0.008
_SHAPE_WIDTHS = (0.025, 0.07, 0.18)
_SOLID_WIDTHS = (0.05, 0.14)
_OUTLINE_WIDTHS = (0.02, 0.1)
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


@dataclass(frozen=True)
class VoxelPrompts:
    """(classes, Z, H, W) where each class is scribbled, and where a box or a rough mask puts it."""

    scribbled: Bools
    outlines: Bools | None = None
    is_box: bool = False


class Voxels:
    """The cues of one volume. Arrays are (rows, Z, H, W), and Z leads through the drawn planes.

    Attributes:
        start: The supervoxels' probabilities.
    """

    def __init__(
        self,
        colours: Floats,
        prompts: VoxelPrompts,
        scores: Floats,
        surrounding: int,
        spacing: Floats,
    ) -> None:
        self.start = softmax(scores)
        self._surrounding = surrounding
        self._is_outlined = prompts.outlines is not None
        self._scribbled = scribbled = prompts.scribbled.astype(np.float32)
        objects = 1 - self.start[surrounding]
        self._filters = filters = VolumeFilters(objects, prompts.scribbled, spacing)
        has_strokes = scribbled.any(axis=(1, 2, 3), keepdims=True)
        examples = np.where(has_strokes, scribbled, self.start**2)
        self._intensity = IntensityModel(filters.blur(colours, _DENOISING_WIDTH), examples)
        nearness = [
            np.log(filters.exponential_blur(scribbled, width, z_scale) + _MIN_BLURRED)
            for width, z_scale in _STROKE_DISTANCES
        ]
        fine_likelihood = self._intensity.likelihood(examples, _FINE_BINS)
        self._is_clear = (margins_of(fine_likelihood) > _CLEAR_LIKELIHOOD) & (self.start > 0.5)
        sides = np.zeros_like(scores)
        if prompts.outlines is not None:
            sides = 2 * prompts.outlines.astype(np.float32) - 1
        cues: list[Array] = [
            np.tanh(margins_of(scores) / _GRAPH_MARGIN),
            *(np.tanh(margins_of(logs) / _DISTANCE_MARGIN) for logs in nearness),
            *(np.maximum(logs, -_MAX_DISTANCE) / _DISTANCE_SCALE for logs in nearness),
            self._intensity.likelihood(examples),
            self._intensity.edges,
            self._intensity.changes,
            *(filters.blur(sides, each) if sides.any() else sides for each in _OUTLINE_WIDTHS),
        ]
        self._fixed_cues = [np.broadcast_to(cue, scores.shape).ravel() for cue in cues]
        self._plane_cues: list[Array | bool] = [
            *filters.plane_cues,
            np.arange(len(scores))[:, None] == surrounding,
            has_strokes.reshape(-1, 1),
            bool(has_strokes.all()),
            prompts.is_box,
            self._is_outlined and not prompts.is_box,
        ]

    def scores(self, networks: Sequence[Network]) -> Floats:
        """Return the log-odds after a round with each network."""
        probabilities = self.start
        for network in networks:
            scores = self.round(network, probabilities)
            probabilities = softmax(scores)
        return scores if self._is_outlined else self._without_unmarked_parts(scores)

    def round(self, network: Network, previous: Floats) -> Floats:
        """Return one round's log-odds, given the probabilities of the round before."""
        cues_at, in_doubt = self.cues(previous)
        odds = np.where(previous > 0.5, _SURE_ODDS, -_SURE_ODDS).ravel()

        def decide(start: int) -> None:
            block = in_doubt[start : start + _BLOCK_VOXELS]
            odds[block] = network(cues_at(block))

        in_parallel(decide, range(0, len(in_doubt), _BLOCK_VOXELS))
        odds += _CLEAR_ODDS * self._is_clear.ravel()
        return np.asarray(odds.reshape(previous.shape) + HARD_CONSTRAINT * self._scribbled)

    def cues(self, previous: Floats) -> tuple[Callable[[Ints], Floats], Ints]:
        """Return what gives the (cues, n) at flat positions, and the positions in doubt."""
        makers = [self._shape_cues, self._intensity_cues]
        shape_cues, intensity_cues = in_parallel(lambda make: make(previous), makers)
        is_settled = np.ones(previous.shape, bool)
        for blurred in shape_cues[:2]:
            is_settled &= (blurred <= _DOUBT) | (blurred >= 1 - _DOUBT)
            is_settled &= np.abs(blurred - previous) <= 2 * _DOUBT
        voxel_cues = [*self._fixed_cues, *(cue.ravel() for cue in (*shape_cues, *intensity_cues))]
        areas = previous.sum(axis=(2, 3)) + 1
        area_ratios = np.tanh(np.log(areas / self._filters.from_drawn_planes(areas)))
        plane_cues = np.array(np.broadcast_arrays(area_ratios, *self._plane_cues), np.float32)
        plane_cues = plane_cues.reshape(len(plane_cues), -1)

        def cues_at(positions: Ints) -> Floats:
            of_planes = plane_cues.take(positions // previous[0, 0].size, axis=1)
            return np.array([*(cue.take(positions) for cue in voxel_cues), *of_planes], np.float32)

        return cues_at, np.flatnonzero(~is_settled)

    def _without_unmarked_parts(self, scores: Floats) -> Floats:
        """Give the parts of objects that hold no stroke to the next likeliest class."""
        labels = first_largest(scores)
        for k in set(range(len(scores))) - {self._surrounding}:
            parts, _ = ndimage.label(labels == k, np.ones((3, 3, 3)))
            has_stroke = np.bincount(parts.ravel(), self._scribbled[k].ravel()) > 0
            scores[k, ~has_stroke[parts] & (parts > 0)] = -2 * _SURE_ODDS
        return scores

    def _shape_cues(self, previous: Floats) -> list[Array]:
        """The first two are the widest blurs, within the planes and through them."""
        filters = self._filters
        solid, wide_solid = (filters.blur(previous, width) for width in _SOLID_WIDTHS)
        fine, middle, wide = (filters.blur_in_plane(previous, width) for width in _SHAPE_WIDTHS)
        # Which class borders on which, as the drawn planes show it.
        other_classes = 1 - np.eye(len(previous), dtype=np.float32)
        on_drawn_planes = previous * filters.drawn_weight
        contact = other_classes * np.tensordot(on_drawn_planes, fine, ((1, 2, 3), (1, 2, 3)))
        contact /= contact.sum(axis=1, keepdims=True) + TINY
        never_touch = other_classes * np.exp(-np.maximum(contact, contact.T) / _CONTACT_SHARE)
        return [
            wide,
            wide_solid,
            solid,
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
        solid = filters.blur(likelihood, _SOLID_WIDTHS[0])
        return [likelihood, blurred, solid, *self._intensity.local_cues(previous, filters)]
