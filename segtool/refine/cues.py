"""What speaks for a class at a region. weights.py says what each cue means.

benchmarks/fit_weights.py differentiates this module, so it changes no array in place.
"""

import numpy as np

from segtool.core.arrays import Bools, Floats, Ints
from segtool.features.region_graph import attached, diffused, distances
from segtool.features.superpixels import Regions
from segtool.refine.appearance import (
    TINY,
    Palette,
    across,
    appearance,
    border_contrast,
    evenly,
    squares,
)
from segtool.refine.weights import Weights
from segtool.segmenter.prediction import softmax

_MOST_EXAMPLES = 100  # Regions of a class, or of the frame, that each region is compared with.
_STROKE_PULL = 1e3
_NEVER = np.float32(np.inf)


class Cues:
    """The cues of one photo and its strokes, each (classes, n).

    Attributes:
        fixed: The cues that need no guess at the result.
        backdrop: (classes, 1), the chance that each class is what the others stand in front of.
        prices: (m,), the price of a boundary along each border.
    """

    def __init__(self, regions: Regions, seeded: Bools, learned: Floats, weights: Weights) -> None:
        self._regions, self._seeded, self._weights = regions, seeded, weights
        self._starts = np.where(seeded, np.float32(TINY), _NEVER)
        features, learned = appearance(regions, weights), np.clip(learned, 0, 1)
        contrast, change = border_contrast(regions, weights), across(regions, learned)
        spans = across(regions, regions.positions)

        costs = (
            contrast**weights.path_power + weights.path_span * spans + weights.path_learned * change
        )
        examples = [evenly(np.flatnonzero(row), _MOST_EXAMPLES) for row in seeded]
        gaps = np.sqrt(_nearest(regions.positions, examples))
        extents = np.array(
            [[regions.positions[:, some].var(axis=1).sum() ** 0.5] for some in examples]
        )
        everywhere = np.ones_like(learned)
        self.fixed = {
            "learner": learned,
            "likeness": -np.log(_nearest(features, examples) + weights.likeness_floor**2) / 2,
            "path": -np.log(distances(regions.mesh, costs, self._starts) + weights.path_floor),
            "gap": gaps,
            "reach": gaps / (extents + weights.extent_floor),
            "extent": np.log(extents + weights.extent_floor) * everywhere,
            "size": np.log(regions.areas) * everywhere,
            "detail": (regions.texture - regions.texture.mean()) * everywhere,
            "bias": everywhere,
        }
        self._backdrop_odds = self._first_backdrop_odds(extents)
        self.backdrop = softmax(self._backdrop_odds)

        contrast = contrast * np.exp(weights.edge_learned * change)
        cheapness = 1 / (1 + (contrast / weights.price_contrast) ** weights.price_power)
        self.prices = regions.lengths * (cheapness + weights.price_floor)
        self._conductances = regions.lengths / (contrast**weights.walk_power + weights.walk_floor)
        self._entry_costs = (
            contrast**weights.entry_power
            + weights.entry_span * spans
            + weights.entry_learned * change
        )
        self._palettes = [
            Palette(np.concatenate([features / width, regions.positions / reach]))
            for width, reach in zip(weights.palette_widths, weights.palette_reaches, strict=True)
        ]
        self._rim = evenly(np.flatnonzero(regions.frame.any(axis=0)), _MOST_EXAMPLES)
        self._like_rim = np.square(
            np.reciprocal(squares(features, self._rim) + weights.rim_floor**2)
        )

    def given(self, shares: Floats) -> dict[str, Floats]:
        """Return the cues that depend on a guess at the classes."""
        regions, weights = self._regions, self._weights
        palette, local = (
            each.holdings(shares * regions.areas, weights.palette_fairness)
            for each in self._palettes
        )
        # Where the frame seems to be backdrop, it stands in for strokes that nobody drew.
        outside, (outer, inner) = shares * self.backdrop, regions.frame
        sources = (
            _STROKE_PULL * self._seeded.astype(np.float32)
            + outside * (weights.walk_frame * outer + weights.walk_inset * inner)
            + weights.walk_backdrop * self.backdrop * regions.areas
        )
        walk = diffused(regions.mesh, self._conductances, sources)
        fees = -weights.entry_doubt * np.log(outside * (1 - TINY) + TINY) + weights.entry_fee
        fees = np.where(outer + inner > 0, fees + weights.entry_inset * (outer == 0), _NEVER)
        entry = distances(regions.mesh, self._entry_costs, np.minimum(self._starts, fees))
        rim = np.log(outside[:, self._rim] @ self._like_rim + 1) / 4 - weights.rim_margin
        return {
            "palette": np.log(palette + weights.palette_floor),
            "local": np.log(local + weights.palette_floor),
            "walk": np.log(np.maximum(walk, 0) + weights.walk_least),
            "entry": -np.log(entry + weights.entry_least),
            "rim": self.backdrop * np.maximum(rim - self.fixed["likeness"], 0),
            "guess": shares,
        }

    def reconsider_backdrop(self, labels: Ints) -> None:
        """Count only frame that is joined to a class's strokes: a dark organ is not the air."""
        regions, weights = self._regions, self._weights
        joined = attached(regions.mesh, labels, self._seeded[labels, np.arange(regions.count)])
        frame = regions.frame.sum(axis=0)
        held = np.bincount(labels, frame * joined, len(self._seeded))[:, None] / frame.sum()
        odds = weights.backdrop_joined * np.log(held + 0.01).astype(np.float32)
        self.backdrop = softmax(weights.backdrop_memory * self._backdrop_odds + odds)

    def _first_backdrop_odds(self, extents: Floats) -> Floats:
        """Favour the class that would take most of the frame, and whose strokes spread widest."""
        weights, frame = self._weights, self._regions.frame.sum(axis=0)
        claims = softmax(
            weights.claim_path * self.fixed["path"]
            + weights.claim_likeness * self.fixed["likeness"]
        )
        held = np.sum(claims * frame, axis=1, keepdims=True) / frame.sum()
        by_frame = weights.backdrop_frame * np.log(held + 0.01)
        odds: Floats = by_frame + weights.backdrop_extent * np.log(extents + 0.05)
        return odds


def _nearest(rows: Floats, examples: list[Ints]) -> Floats:
    """Return each region's squared distance to the nearest of each class's examples."""
    least: Floats = np.maximum(
        np.stack([np.min(squares(rows, some), axis=0) for some in examples]), 0
    )
    return least
