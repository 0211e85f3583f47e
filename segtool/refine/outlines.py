"""From an outline, which is a box or one class of a rough mask, to the object that it means.

As in GrabCut, each round learns colours from the last result, and cuts. A small network weighs the
cues, among them how deep inside the outline a superpixel lies.
"""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Bools, Floats
from segtool.core.scores import log_odds, sigmoid
from segtool.learn.network import Network
from segtool.refine.distances import Distances

# On boxes, the second round earns about 0.02, and the third just over 0.005. A rough
# mask needs only one.
BOX_ROUNDS = 3
# The factor on the pairwise weights.
_SMOOTHNESS = 2.0
# Log-odds are cut off here, so that the neighbours can still overrule a superpixel.
_MAX_ODDS = 8.0

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# The frame counts as the outline's edge this many cells further out: the object may go on past it.
_PAST_FRAME = 3
# A depth is a distance inside the outline, over the root of the outline's area.
_FAR_OUTSIDE_DEPTH = -0.08
_CORE_SHARE_OF_DEPTH = 0.6
# Slopes that tell depths apart near the edge, and throughout the outline.
_DEPTH_SLOPES = (8, 2)
# In image sides, so that an outline of one superpixel has a size.
_MIN_HALF_SIZE = 0.01
# A probability from which the last round is taken as sure.
_SURE = 0.8
# The last round's probabilities, to this power, are sinks of this strength for the random walk.
_SINK_POWER = 4
_SINK_STRENGTH = 0.3


class Outline:
    """The cues of one outline.

    Attributes:
        coverage: (n,), the share of each superpixel that lies inside it.
    """

    def __init__(self, distances: Distances, inside: Bools, is_box: bool) -> None:
        """`inside` is the outline, filled, at the working size."""
        superpixels = distances.superpixels
        self.rounds = BOX_ROUNDS if is_box else 1
        self._distances = distances
        self.coverage, depth = superpixels.means(np.array([inside, _depth_in(inside)]))
        areas_inside = superpixels.areas * self.coverage
        self._area = areas_inside.sum() + TINY
        weights = areas_inside / self._area

        # How far each superpixel is from the middle along each axis, where 1 is the side of a box.
        offsets = np.abs(superpixels.positions - (superpixels.positions @ weights)[:, None])
        half_size = np.sqrt(3 * offsets**2 @ weights)
        self._offsets = offsets / (half_size[:, None] + _MIN_HALF_SIZE)

        on_frame = superpixels.frame[0] > 0
        outside = self.coverage < 0.5 if self.coverage.min() < 0.5 else on_frame
        far_outside = outside & (depth <= max(_FAR_OUTSIDE_DEPTH, np.median(depth[outside])))
        core = depth >= min(_CORE_SHARE_OF_DEPTH * depth.max(), depth.max())
        self._fixed_cues = [
            np.full(superpixels.count, is_box),
            self.coverage,
            *(np.tanh(slope * depth) for slope in _DEPTH_SLOPES),
            self._offsets.max(axis=0).clip(0, 2),
            self._offsets.min(axis=0).clip(0, 2),
            *distances.geodesic(far_outside, core, outside | on_frame),
            distances.in_appearance(far_outside),
            distances.in_appearance(superpixels.graph.boundary(outside)),
            distances.in_appearance(core),
            superpixels.texture - superpixels.texture @ weights,
            np.log(superpixels.areas),
            on_frame,
        ]

    def object_odds(self, network: Network, smoothness: float) -> Floats:
        """Return (n,) log-odds of the object."""
        probabilities = self.coverage
        for number in range(self.rounds):
            odds = self.cut(network(self.cues(probabilities, number)), smoothness)
            probabilities = sigmoid(odds)
        return odds

    def cut(self, odds: Floats, smoothness: float) -> Floats:
        """Return a round's log-odds, smoothed."""
        return self._distances.smoothed(odds.clip(-_MAX_ODDS, _MAX_ODDS), _SMOOTHNESS * smoothness)

    def cues(self, previous: Floats, number: int) -> Floats:
        """Return (cues, n) for round `number`, given the probabilities of the round before."""
        distances = self._distances
        areas = distances.superpixels.areas
        both_classes = np.array([previous, 1 - previous], np.float32)
        object_sinks, background_sinks = both_classes**_SINK_POWER * areas
        shares = [model.class_shares(both_classes * areas) for model in distances.appearance_models]
        is_object = previous > 0.5
        object_reach = self._offsets[:, is_object].max(axis=1, initial=0, keepdims=True)
        cues = [
            *self._fixed_cues,
            np.full_like(previous, number),
            log_odds(previous),
            *(log_odds(object_share) for object_share, _ in shares),
            distances.random_walk(object_sinks, background_sinks, _SINK_STRENGTH),
            distances.in_appearance(previous >= min(_SURE, previous.max())),
            distances.in_appearance(previous <= max(1 - _SURE, previous.min())),
            distances.in_space(is_object),
            (self._offsets - object_reach).max(axis=0).clip(-1, 1),
            np.full_like(previous, min(areas @ previous / self._area, 2)),
        ]
        return np.array(cues, np.float32)


def _depth_in(inside: Bools) -> Floats:
    """Return the signed distance to the outline, over the root of its area. Half size will do."""
    half = inside[::2, ::2]
    padded = np.pad(np.pad(half, _PAST_FRAME, "edge"), 1)
    unpadded = slice(_PAST_FRAME + 1, -_PAST_FRAME - 1)
    inward = ndimage.distance_transform_edt(padded)[unpadded, unpadded]
    signed = 2 * (inward - ndimage.distance_transform_edt(~half))
    height, width = inside.shape
    signed = signed.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
    return np.asarray(signed / max(inside.sum(), 1) ** 0.5)
