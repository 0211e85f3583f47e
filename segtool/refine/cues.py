"""The cues: what speaks for a class at a superpixel.

learner       the method's own score
likeness      how like its most similar stroke the superpixel looks
path          how few edges lie between it and a stroke: a geodesic distance
gap, reach    how far the nearest stroke is, by itself and relative to the strokes' extent
extent        how widely the strokes spread
size, detail  the superpixel's own area and texture, which tell only for the surrounding class
bias          1 everywhere, likewise
palette       the class's share of the look-alike superpixels; `local` counts nearby ones
walk          the chance that a random walk from it ends on the class
entry         how near a stroke is or, for the surrounding class, the frame
rim           how much more it looks like the frame than like the surrounding class's strokes
guess         its probability in the round before
"""

import numpy as np

from segtool.core.arrays import Floats
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import TINY, Palette, appearance, evenly, nearest_squares, squares
from segtool.refine.pairwise import across, border_contrast, pairwise_weights
from segtool.refine.solvers import Solvers
from segtool.refine.weights import Weights

_MOST_EXAMPLES = 100  # Superpixels of a class, or of the frame, that each is compared with.
_STROKE_PULL = 1e3
_NEVER = np.float32(np.inf)


class Cues:
    """What one image and its scribbles say, before any cut.

    Attributes:
        counts: (classes, n), the scribbled pixels in each superpixel.
        fixed: The cues that need no guess at the result, each (classes, n).
        extents: (classes, 1), how widely each class's strokes spread.
        pairwise: (m,), the pairwise weights.
    """

    def __init__(
        self,
        superpixels: Superpixels,
        counts: Floats,
        learned: Floats,
        weights: Weights,
        solvers: Solvers,
    ) -> None:
        self.superpixels, self.counts = superpixels, counts
        self.weights, self.solvers = weights, solvers
        self._starts = np.where(counts > 0, np.float32(TINY), _NEVER)
        features, positions = appearance(superpixels, weights), superpixels.positions
        learned = np.clip(learned.astype(np.float32), 0, 1)
        contrast, change = border_contrast(superpixels, weights), across(superpixels, learned)
        spans = across(superpixels, positions)

        costs = (
            contrast**weights.path_power + weights.path_span * spans + weights.path_learned * change
        )
        examples = [evenly(np.flatnonzero(row), _MOST_EXAMPLES) for row in counts]
        gaps = np.sqrt(nearest_squares(positions, examples))
        self.extents = np.array(
            [[positions[:, some].var(axis=1).sum() ** 0.5] for some in examples]
        )
        everywhere = np.ones_like(learned)
        self.fixed = {
            "learner": learned,
            "likeness": -np.log(nearest_squares(features, examples) + weights.likeness_floor**2)
            / 2,
            "path": -np.log(solvers.geodesic_distances(costs, self._starts) + weights.path_floor),
            "gap": gaps,
            "reach": gaps / (self.extents + weights.extent_floor),
            "extent": np.log(self.extents + weights.extent_floor) * everywhere,
            "size": np.log(superpixels.areas) * everywhere,
            "detail": (superpixels.texture - superpixels.texture.mean()) * everywhere,
            "bias": everywhere,
        }

        contrast = contrast * np.exp(weights.edge_learned * change)
        self.pairwise = pairwise_weights(superpixels, contrast, weights)
        self._conductances = superpixels.lengths / (
            contrast**weights.walk_power + weights.walk_floor
        )
        self._entry_costs = (
            contrast**weights.entry_power
            + weights.entry_span * spans
            + weights.entry_learned * change
        )
        self._palettes = [
            Palette(np.concatenate([features / width, positions / reach]))
            for width, reach in zip(weights.palette_widths, weights.palette_reaches, strict=True)
        ]
        self._rim = evenly(np.flatnonzero(superpixels.frame.any(axis=0)), _MOST_EXAMPLES)
        self._like_rim = np.square(
            np.reciprocal(squares(features, self._rim) + weights.rim_floor**2)
        )

    def given(self, guess: Floats, surrounding: Floats) -> dict[str, Floats]:
        """Return the cues that follow from the last round's probabilities."""
        areas, weights = self.superpixels.areas, self.weights
        palette, local = (
            each.holdings(guess * areas, weights.palette_fairness) for each in self._palettes
        )
        # Where the frame seems to be the surrounding class, it stands in for strokes of it.
        outside, (outer, inner) = guess * surrounding, self.superpixels.frame
        sources = (
            _STROKE_PULL * (self.counts > 0).astype(np.float32)
            + outside * (weights.walk_frame * outer + weights.walk_inset * inner)
            + weights.walk_surrounding * surrounding * areas
        )
        walk = self.solvers.random_walk(self._conductances, sources)
        fees = -weights.entry_doubt * np.log(outside * (1 - TINY) + TINY) + weights.entry_fee
        fees = np.where(outer + inner > 0, fees + weights.entry_inset * (outer == 0), _NEVER)
        entry = self.solvers.geodesic_distances(self._entry_costs, np.minimum(self._starts, fees))
        rim = np.log(outside[:, self._rim] @ self._like_rim + 1) / 4 - weights.rim_margin
        return {
            "palette": np.log(palette + weights.palette_floor),
            "local": np.log(local + weights.palette_floor),
            "walk": np.log(np.maximum(walk, 0) + weights.walk_least),
            "entry": -np.log(entry + weights.entry_least),
            "rim": surrounding * np.maximum(rim - self.fixed["likeness"], 0),
            "guess": guess,
        }
