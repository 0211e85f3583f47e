"""Find one object from whatever is said of it: a box, a rough mask, strokes or a click.

As in GrabCut, each round learns colours from the last result, and cuts. A small network weighs the
cues: how deep inside the outline a superpixel lies, how near the strokes and the frame it is, and
what the strokes' own cut says.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.scores import log_odds, sigmoid
from segtool.learn.network import Network
from segtool.refine.distances import Distances
from segtool.refine.unary import HARD_CONSTRAINT

# On boxes, the second round earns about 0.02, and the third just over 0.005. A rough
# mask needs only one.
ROUNDS = 3
# The factor on the pairwise weights.
_SMOOTHNESS = 0.7
# Log-odds are cut off here, so that the neighbours can still overrule a superpixel.
_MAX_ODDS = 8.0
# Without an outline, the cut's log-odds are added to the network's, up to this size. The two err
# on different photos.
_MAX_CUT_ODDS = 4.0

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# The frame counts as the outline's edge this many cells further out: the object may go on past it.
_PAST_FRAME = 3
# A depth is a distance inside the outline, over the side of a square or a cube of its size.
_FAR_OUTSIDE_DEPTH = -0.08
_CORE_SHARE_OF_DEPTH = 0.6
# Slopes that tell depths apart near the edge, and throughout the outline.
_DEPTH_SLOPES = (8, 2)
# Likewise for the cut's log-odds, in close calls and in clear ones.
_CUT_SLOPES = (1, 0.2)
# In image sides, so that an outline or a stroke of one superpixel has a size.
_MIN_HALF_SIZE = 0.01
# Added to a share of the window before its logarithm.
_MIN_SHARE = 0.003
# How fast what is diffused dies away, for a wide area and a narrow one, and the least that counts.
_DECAYS = (0.003, 0.05)
_MIN_DIFFUSED = 1e-3
# A probability from which the last round is taken as sure.
_SURE = 0.8
# The last round's probabilities, to this power, are sinks of this strength for the random walk.
_SINK_POWER = 4
_SINK_STRENGTH = 0.3


@dataclass(frozen=True)
class ObjectPrompts:
    """What is said of one object.

    Attributes:
        outline: (h, w), the filled rough mask or box, or else what the strokes' cut gives it.
        spacing: The size of the outline's cells along each axis.
        cut: (n,), its log-odds in that cut, or 0 without strokes.
        strokes: (n,), the area of its strokes in each superpixel.
        rival_strokes: Likewise, of all other classes.
    """

    outline: Bools
    spacing: Floats
    is_box: bool
    is_rough: bool
    cut: Floats
    strokes: Floats
    rival_strokes: Floats

    def is_outlined(self) -> bool:
        """Tell whether the outline is the user's own."""
        return self.is_box or self.is_rough


class Foreground:
    """The cues of one object.

    Attributes:
        coverage: (n,), the share of each superpixel that lies inside the outline.
        start: (n,), the probabilities that the first round starts from.
    """

    def __init__(self, distances: Distances, prompts: ObjectPrompts) -> None:
        superpixels = distances.superpixels
        self.distances = distances
        self.rounds = 1 if prompts.is_rough else ROUNDS
        self._prompts = prompts
        planes = np.array([prompts.outline, _depth_in(prompts.outline, prompts.spacing)])
        self.coverage, depth = superpixels.means(planes)
        self.start = self.coverage * (prompts.is_rough | (prompts.cut >= 0))
        self._area = superpixels.areas @ self.coverage + TINY
        self._weights = superpixels.areas * self.coverage / self._area

        # How far each superpixel is from the middle along each axis, where 1 is the side of a box.
        offsets = np.abs(superpixels.positions - (superpixels.positions @ self._weights)[:, None])
        half_size = np.sqrt(3 * offsets**2 @ self._weights)
        self._offsets = offsets / (half_size[:, None] + _MIN_HALF_SIZE)
        self._fixed_cues = [
            *self._outline_cues(depth),
            *self._frame_cues(),
            *self._stroke_cues(),
            *self._region_cues(),
        ]

    def odds(self, network: Network, smoothness: float) -> Floats:
        """Return (n,) log-odds of the object."""
        probabilities = self.start
        for number in range(self.rounds):
            odds = self.cut(network(self.cues(probabilities, number)), smoothness)
            probabilities = sigmoid(odds)
        if self._prompts.is_outlined():
            return odds
        # Only an outline says that there is an object where no stroke is.
        return np.where(self._is_joined_to_strokes(odds > 0), odds, -np.abs(odds))

    def cut(self, odds: Floats, smoothness: float) -> Floats:
        """Return a round's log-odds, smoothed and true to the strokes."""
        if not self._prompts.is_outlined():
            odds = odds + self._prompts.cut.clip(-_MAX_CUT_ODDS, _MAX_CUT_ODDS)
        strokes = self._prompts.strokes
        rivals = self._prompts.rival_strokes
        lead = (strokes - rivals) / np.maximum(strokes + rivals, TINY**2)
        odds = odds.clip(-_MAX_ODDS, _MAX_ODDS) + HARD_CONSTRAINT * lead.astype(np.float32)
        return self.distances.smoothed(odds, _SMOOTHNESS * smoothness)

    def cues(self, previous: Floats, number: int) -> Floats:
        """Return (cues, n) for round `number`, given the probabilities of the round before."""
        distances = self.distances
        areas = distances.superpixels.areas
        frame = distances.superpixels.frame[0]
        both_classes = np.array([previous, 1 - previous], np.float32)
        object_sinks, background_sinks = both_classes**_SINK_POWER * areas
        shares = [model.class_shares(both_classes * areas) for model in distances.appearance_models]
        is_object = previous > 0.5
        object_reach = self._offsets[:, is_object].max(axis=1, initial=0, keepdims=True)
        cues = [
            *self._fixed_cues,
            number,
            log_odds(previous),
            *(log_odds(object_share) for object_share, _ in shares),
            distances.random_walk(object_sinks, background_sinks, _SINK_STRENGTH),
            distances.in_appearance(previous >= min(_SURE, previous.max())),
            distances.in_appearance(previous <= max(1 - _SURE, previous.min())),
            distances.in_space(is_object),
            distances.in_space(~is_object),
            self._is_joined_to_strokes(is_object),
            (self._offsets - object_reach).max(axis=0).clip(-1, 1),
            min(areas @ previous / self._area, 2),
            np.log(areas @ previous / areas.sum() + _MIN_SHARE),
            frame @ previous / frame.sum(),
        ]
        return np.array(np.broadcast_arrays(*cues), np.float32)

    def _is_joined_to_strokes(self, is_object: Bools) -> Bools:
        graph = self.distances.superpixels.graph
        return graph.attached(is_object, is_object & (self._prompts.strokes > 0))

    def _outline_cues(self, depth: Floats) -> list[Array | float]:
        distances = self.distances
        superpixels = distances.superpixels
        on_frame = superpixels.frame[0] > 0
        outside = self.coverage < 0.5 if self.coverage.min() < 0.5 else on_frame
        far_outside = outside & (depth <= max(_FAR_OUTSIDE_DEPTH, np.median(depth[outside])))
        core = depth >= min(_CORE_SHARE_OF_DEPTH * depth.max(), depth.max())
        return [
            self._prompts.is_box,
            self._prompts.is_rough,
            self._prompts.outline.ndim == 3,
            self.coverage,
            *(np.tanh(slope * depth) for slope in _DEPTH_SLOPES),
            self._offsets.max(axis=0).clip(0, 2),
            self._offsets.min(axis=0).clip(0, 2),
            *distances.geodesic(far_outside, core, outside | on_frame),
            distances.in_appearance(far_outside),
            distances.in_appearance(superpixels.graph.boundary(outside)),
            distances.in_appearance(core),
            superpixels.texture - superpixels.texture @ self._weights,
            np.log(superpixels.areas),
        ]

    def _frame_cues(self) -> list[Array | float]:
        """What looks like much of the frame, or is joined to it, tends to be background."""
        distances = self.distances
        superpixels = distances.superpixels
        near_frame = superpixels.frame.sum(axis=0) > 0
        areas = np.array([near_frame, ~near_frame], np.float32) * superpixels.areas
        frame_share, _ = distances.appearance_models[0].class_shares(areas)
        low, high = superpixels.positions.min(axis=1), superpixels.positions.max(axis=1)
        offsets = (2 * superpixels.positions.T - low - high) / (high - low + _MIN_HALF_SIZE)
        from_middle = np.linalg.norm(offsets, axis=1)
        return [
            superpixels.frame[0] > 0,
            *distances.geodesic(near_frame),
            distances.in_space(near_frame),
            distances.in_appearance(near_frame),
            log_odds(frame_share),
            from_middle,
            from_middle @ self._weights,
        ]

    def _region_cues(self) -> list[Array | float]:
        """What the like area around a superpixel holds: of frame, strokes, object and texture."""
        superpixels = self.distances.superpixels
        areas = superpixels.areas
        frame = superpixels.frame.sum(axis=0)
        is_marked = self._prompts.strokes > 0 if self._prompts.strokes.any() else self.coverage > 0
        texture = superpixels.texture - superpixels.texture[frame > 0].mean()
        sources = np.array([frame, areas * is_marked, areas * self.start, areas * texture])
        cues: list[Array | float] = []
        for decay in _DECAYS:
            of_frame, of_marks, *means = self.distances.diffused(sources, decay)
            of_marks = of_marks / of_marks[is_marked].mean()
            cues += [np.log(share.clip(0) + _MIN_DIFFUSED) for share in (of_frame, of_marks)]
            cues += means
        return cues

    def _stroke_cues(self) -> list[Array | float]:
        """They are all 0 without strokes on the object."""
        distances = self.distances
        superpixels = distances.superpixels
        prompts = self._prompts
        has_strokes = bool(prompts.strokes.any())
        strokes = prompts.strokes > 0 if has_strokes else self.coverage > 0
        rivals = prompts.rival_strokes > 0
        on_frame = superpixels.frame[0] > 0
        from_strokes, from_rivals = distances.geodesic(strokes, rivals | on_frame)
        extent = superpixels.positions[:, strokes].var(axis=1).sum() ** 0.5
        in_cut = superpixels.areas * (prompts.cut > 0)
        cues: list[Array | float] = [
            1,
            bool(rivals.any()),
            *(np.tanh(slope * prompts.cut) for slope in _CUT_SLOPES),
            in_cut @ self.coverage / self._area,
            in_cut @ self.coverage / (in_cut.sum() + TINY),
            from_strokes,
            from_rivals,
            np.percentile(from_strokes[on_frame], 25),
            distances.in_space(strokes),
            distances.in_space(rivals),
            distances.in_appearance(strokes),
            distances.in_appearance(rivals),
            distances.random_walk(strokes, (rivals | on_frame) & ~strokes),
            np.log(extent + _MIN_HALF_SIZE),
            distances.in_appearance(on_frame)[strokes].mean(),
        ]
        return [cue * has_strokes for cue in cues]


def _depth_in(inside: Bools, spacing: Floats) -> Floats:
    """Return the signed distance to the outline, over its side. Half size will do."""
    half = inside[..., ::2, ::2]
    steps = spacing * np.divide(inside.shape, half.shape)
    padded = np.pad(np.pad(half, _PAST_FRAME, "edge"), 1)
    unpadded = (slice(_PAST_FRAME + 1, -_PAST_FRAME - 1),) * inside.ndim
    inward = ndimage.distance_transform_edt(padded, steps)[unpadded]
    signed = inward - ndimage.distance_transform_edt(~half, steps)
    height, width = inside.shape[-2:]
    signed = signed.repeat(2, axis=-2).repeat(2, axis=-1)[..., :height, :width]
    return np.asarray(signed / (inside.sum() * spacing.prod()) ** (1 / inside.ndim))
