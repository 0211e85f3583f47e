"""The graph cut's cues: what speaks for a class at a superpixel.

These follow from the strokes alone:

    learner           the score that --method gives it
    similarity        how much it looks like the class's most similar stroke
    geodesic          how few edges lie between it and a stroke
    distance          how far away the nearest stroke is
    extent            how widely the class's strokes spread
    relative_distance the distance over the extent, so that short strokes mean a small object
    area, bias        its own area, and 1; they count only for the surrounding class

These follow from the probabilities of the round before:

    global_model      the class's share of the superpixels that look like it
    local_model       the same, among those nearby
    walk              the chance that a random walk from it ends on the class
    frame_geodesic    like `geodesic`, but the surrounding class also starts from the frame
    frame_similarity  how much more it looks like the frame than like that class's strokes
    previous          those probabilities themselves
"""

import numpy as np

from segtool.core.arrays import TINY, Floats
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import (
    AppearanceModel,
    appearance_of,
    examples_of,
    nearest_squared_distances,
    squared_distances,
)
from segtool.refine.fitted import Weights
from segtool.refine.pairwise import across_borders, border_contrast, conductances, pairwise_weights
from segtool.refine.solvers import ABSORBING, Solvers

_UNREACHABLE = np.float32(np.inf)


class Cues:
    """What one image and its strokes say, before any cut.

    Attributes:
        counts: (classes, n), the scribbled pixels in each superpixel.
        from_strokes: The cues that need no earlier result, each (classes, n).
        extents: (classes, 1), the standard deviation of each class's strokes, in image sides.
        pairwise: (m,), the pairwise weights.
    """

    def __init__(
        self,
        superpixels: Superpixels,
        counts: Floats,
        learner_scores: Floats,
        weights: Weights,
        solvers: Solvers,
    ) -> None:
        self.superpixels = superpixels
        self.counts = counts
        self.weights = weights
        self.solvers = solvers
        appearance = appearance_of(superpixels, weights)
        positions = superpixels.positions
        learner = np.clip(learner_scores.astype(np.float32), 0, 1)
        contrast = border_contrast(superpixels, weights)
        learner_change = across_borders(superpixels, learner)
        spatial_step = across_borders(superpixels, positions)

        self._stroke_starts = np.where(counts > 0, np.float32(TINY), _UNREACHABLE)
        costs = (
            contrast**weights.geodesic_power
            + weights.geodesic_distance * spatial_step
            + weights.geodesic_learner * learner_change
        )
        geodesic = solvers.geodesic_distances(costs, self._stroke_starts)
        strokes = [examples_of(class_counts) for class_counts in counts]
        dissimilarity = nearest_squared_distances(appearance, strokes)
        self.extents = np.array([[positions[:, at].var(axis=1).sum() ** 0.5] for at in strokes])
        distance = np.sqrt(nearest_squared_distances(positions, strokes))
        ones = np.ones_like(learner)
        self.from_strokes = {
            "learner": learner,
            "similarity": -np.log(dissimilarity + weights.similarity_floor**2) / 2,
            "geodesic": -np.log(geodesic + weights.geodesic_floor),
            "distance": distance,
            "relative_distance": distance / (self.extents + weights.extent_floor),
            "extent": np.log(self.extents + weights.extent_floor) * ones,
            "area": np.log(superpixels.areas) * ones,
            "bias": ones,
        }

        contrast = contrast * np.exp(weights.edge_learner * learner_change)
        self.pairwise = pairwise_weights(superpixels, contrast, weights)
        self._conductances = conductances(superpixels, contrast, weights)
        self._frame_costs = (
            contrast**weights.frame_geodesic_power
            + weights.frame_geodesic_distance * spatial_step
            + weights.frame_geodesic_learner * learner_change
        )
        widths = zip(weights.model_colour_widths, weights.model_spatial_widths, strict=True)
        self._global_model, self._local_model = (
            AppearanceModel(np.concatenate([appearance / colour_width, positions / spatial_width]))
            for colour_width, spatial_width in widths
        )
        self._frame_examples = examples_of(superpixels.frame.sum(axis=0))
        to_frame = squared_distances(appearance, self._frame_examples)
        self._frame_kernel = np.square(np.reciprocal(to_frame + weights.frame_similarity_floor**2))

    def from_previous(self, previous: Floats, surrounding: Floats) -> dict[str, Floats]:
        """Return the cues that follow from the last round's (classes, n) probabilities.

        `surrounding` is (classes, 1), the chance that each class surrounds the others.
        """
        weights = self.weights
        class_areas = previous * self.superpixels.areas
        global_shares = self._global_model.class_shares(class_areas, weights.model_balance)
        local_shares = self._local_model.class_shares(class_areas, weights.model_balance)
        # Where the frame seems to be the surrounding class, it stands in for strokes of it.
        outside = previous * surrounding
        return {
            "global_model": np.log(global_shares + weights.model_floor),
            "local_model": np.log(local_shares + weights.model_floor),
            "walk": self._walk(outside, surrounding),
            "frame_geodesic": self._frame_geodesic(outside),
            "frame_similarity": surrounding * self._frame_similarity(outside),
            "previous": previous,
        }

    def _walk(self, outside: Floats, surrounding: Floats) -> Floats:
        weights = self.weights
        frame, inset = self.superpixels.frame
        sinks = (
            ABSORBING * (self.counts > 0).astype(np.float32)
            + outside * (weights.walk_frame * frame + weights.walk_inset * inset)
            + weights.walk_surrounding * surrounding * self.superpixels.areas
        )
        chances = self.solvers.random_walk(self._conductances, sinks)
        cue: Floats = np.log(np.maximum(chances, 0) + weights.walk_floor)
        return cue

    def _frame_geodesic(self, outside: Floats) -> Floats:
        weights = self.weights
        frame, inset = self.superpixels.frame
        starts = (
            weights.frame_geodesic_start
            - weights.frame_geodesic_doubt * np.log(outside * (1 - TINY) + TINY)
            + weights.frame_geodesic_inset * (frame == 0)
        )
        starts = np.where(frame + inset > 0, starts, _UNREACHABLE)
        starts = np.minimum(self._stroke_starts, starts)
        distances = self.solvers.geodesic_distances(self._frame_costs, starts)
        cue: Floats = -np.log(distances + weights.frame_geodesic_floor)
        return cue

    def _frame_similarity(self, outside: Floats) -> Floats:
        # The kernel falls with the fourth power, so this is on the scale of `similarity`.
        similarity = np.log(outside[:, self._frame_examples] @ self._frame_kernel + 1) / 4
        lead = similarity - self.weights.frame_similarity_margin - self.from_strokes["similarity"]
        cue: Floats = np.maximum(lead, 0)
        return cue
