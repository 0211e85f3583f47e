"""What speaks for a class at a region. Each cue is (classes, n), and larger means likelier.

benchmarks/fit_weights.py differentiates this module, so it changes no array in place.
"""

import numpy as np

from segtool.arrays import Array, Bools, Floats, Ints
from segtool.pixels.mesh import diffused, distances
from segtool.pixels.regions import Regions
from segtool.pixels.weights import Weights

_MOST_EXAMPLES = 100  # Stroked regions of a class that each region is compared with.
_LANDMARKS = 160
_STROKE_PULL = 1e3
_TINY = 1e-6


class Cues:
    """The cues of one photo and its strokes. `seeded` tells which regions each class touches."""

    def __init__(self, regions: Regions, seeded: Bools, learned: Floats, weights: Weights) -> None:
        self._regions, self._seeded, self._weights = regions, seeded, weights
        self._features = features = _balanced_features(regions, seeded, weights)
        self._contrast = _border_contrast(regions, weights)
        self._spans = _across(regions, regions.positions)
        self._starts = np.where(seeded, np.float32(_TINY), np.float32(np.inf))
        learned = np.clip(learned, 0, 1)
        self._learned_change = _across(regions, learned)

        examples = [_evenly(np.flatnonzero(row), _MOST_EXAMPLES) for row in seeded]
        gaps = np.stack([np.sqrt(_nearest(regions.positions, some)) for some in examples])
        spreads = np.stack([_spread(regions.positions[:, some]) for some in examples])
        costs = self._contrast**weights.path_power + weights.path_span * self._spans
        paths = distances(regions.mesh, costs + weights.path_learned * self._learned_change, self._starts)
        likeness = np.stack([self._likeness(some) for some in examples])
        self.fixed = {
            "learner": learned,
            "likeness": likeness,
            "path": -np.log(paths + weights.path_floor),
            "nearness": -np.log(gaps + weights.nearness_floor),
            "reach": -gaps / (spreads + weights.reach_floor),
            "extent": np.log(spreads + weights.reach_floor) * np.ones_like(learned),
            "bias": np.ones_like(learned),
        }
        # The backdrop is the class that would take most of the frame, if any does.
        claims = softmax(weights.claim_path * self.fixed["path"] + weights.claim_likeness * likeness + weights.claim_nearness * self.fixed["nearness"])
        frame = regions.frame.sum(axis=0)
        held = np.sum(claims * frame, axis=1, keepdims=True) / frame.sum()
        closest = np.sum(gaps * frame, axis=1, keepdims=True) / frame.sum()
        self.backdrop = softmax(weights.backdrop_power * np.log(held + 0.01) + weights.backdrop_extent * np.log(spreads + 0.05) - weights.backdrop_nearness * closest)

        landmarks = _evenly(np.arange(regions.count), _LANDMARKS)
        self._words = [
            _words(np.concatenate([features / weights.palette_width, regions.positions / weights.palette_reach]), landmarks),
            _words(np.concatenate([features / weights.local_width, regions.positions / weights.local_reach]), landmarks),
        ]
        rim = _evenly(np.flatnonzero(frame), _MOST_EXAMPLES)
        self._rim, self._rim_likeness = rim, np.square(np.reciprocal(_squares(features, rim) + weights.rim_floor**2))

    def given(self, shares: Floats) -> dict[str, Floats]:
        """Return the cues that depend on a guess at the classes."""
        regions, weights = self._regions, self._weights
        palette, local = (_density(words, shares * regions.areas, weights) for words in self._words)
        change = _across(regions, softmax(palette + local))
        self.contrast = self._contrast * np.exp(weights.contrast_palette * change + weights.contrast_learned * self._learned_change)
        outside = shares * self.backdrop  # The frame stands in for strokes that were not drawn.
        sources = (
            _STROKE_PULL * self._seeded.astype(np.float32)
            + outside * (weights.walk_frame * regions.frame[0] + weights.walk_inset * regions.frame[1])
            + (weights.walk_backdrop * self.backdrop + weights.walk_guess * shares) * regions.areas
        )
        conductances = regions.lengths**weights.walk_length / (self.contrast**weights.walk_power + weights.walk_floor)
        walk = diffused(regions.mesh, conductances, sources)
        entries = weights.entry_doubt * -np.log(outside * (1 - _TINY) + _TINY) + weights.entry_floor
        starts = np.minimum(self._starts, np.where(regions.frame.any(axis=0), entries + weights.entry_inset * (regions.frame[0] == 0), np.float32(np.inf)))
        costs = self.contrast**weights.entry_power + weights.entry_span * self._spans + weights.entry_palette * change + weights.entry_learned * self._learned_change
        rim = np.log(outside[:, self._rim] @ self._rim_likeness + 1) / 4
        return {
            "palette": palette,
            "local": local,
            "walk": walk,
            "far_walk": np.log(np.maximum(walk, 0) + weights.walk_least),
            "entry": -np.log(distances(regions.mesh, costs, starts) + weights.entry_least),
            "rim": self.backdrop * np.maximum(rim - self.fixed["likeness"] - weights.rim_margin, 0),
            "group": _pooled(regions.groups[0], regions.areas, shares),
            "large_group": _pooled(regions.groups[1], regions.areas, shares),
            "guess": shares,
        }

    def prices(self) -> Floats:
        """Return the price of a boundary along each border."""
        weights = self._weights
        return self._regions.lengths * (1 / (1 + (self.contrast / weights.price_contrast) ** weights.price_power) + weights.price_floor)

    def _likeness(self, examples: Ints) -> Floats:
        return -np.log(_nearest(self._features, examples) + self._weights.likeness_floor**2) / 2


def softmax(scores: Floats) -> Floats:
    """Turn log-odds into shares along the first axis."""
    odds = np.exp(np.maximum(scores - np.max(scores, axis=0), -50))
    return odds / np.sum(odds, axis=0)


def _balanced_features(regions: Regions, seeded: Bools, weights: Weights) -> Floats:
    """Weigh each feature by its kind, and by how little it varies within the strokes' classes."""
    rows = np.concatenate(
        [
            _toned(regions.colours, weights.lightness, weights),
            weights.surroundings * _toned(regions.surroundings, weights.surroundings_lightness, weights),
            weights.texture * regions.texture[None],
        ]
    )
    rows = rows - np.mean(rows, axis=1, keepdims=True)
    members = (seeded / seeded.sum(axis=1, keepdims=True)).astype(np.float32).T
    within = np.mean(rows**2 @ members - (rows @ members) ** 2, axis=1, keepdims=True)
    overall = np.sum(rows**2) / regions.count
    scale = (1 + np.maximum(within, 0) / weights.within_floor**2) ** -weights.within_power
    return rows * scale * (100 * overall + 0.01) ** -weights.overall_power


def _toned(colours: Floats, lightness: float, weights: Weights) -> Floats:
    """Weigh lightness, and draw strong colours closer together: they differ mostly by shading."""
    strength = np.sqrt(np.sum(colours[1:] ** 2, axis=0))
    shade = (np.maximum(colours[:1], 0) + weights.shade_floor)
    return np.concatenate([lightness * shade**weights.shade_power, colours[1:] / (1 + weights.saturation * strength) / shade**weights.shade_chroma])


def _border_contrast(regions: Regions, weights: Weights) -> Floats:
    """Return how much each border looks like an object's edge, 1 on average."""
    first, second = regions.mesh.first, regions.mesh.second
    share = regions.lengths / regions.lengths.sum()

    def relative(values: Floats) -> Floats:
        return (values + 1e-3) / np.sum((values + 1e-3) * share)

    colour = _across(regions, _toned(regions.colours, weights.edge_lightness, weights))
    around = _across(regions, _toned(regions.surroundings, weights.edge_around_lightness, weights))
    parted = (regions.groups[:, first] != regions.groups[:, second]).astype(np.float32)
    sizes = np.log(np.minimum(regions.areas[first], regions.areas[second]))
    return relative(
        relative(colour) ** weights.edge_colour
        * relative(around) ** weights.edge_around
        * relative(regions.steps) ** weights.edge_step
        * np.exp(
            weights.edge_texture_change * np.abs(regions.texture[first] - regions.texture[second])
            - weights.edge_texture * (regions.texture[first] + regions.texture[second]) / 2
            + weights.edge_group * parted[0]
            + weights.edge_large_group * parted[1]
            + weights.edge_size * sizes
        )
    )


def _across(regions: Regions, rows: Floats) -> Floats:
    """Return the distance between the two sides of each border."""
    steps = np.take(rows, regions.mesh.first, axis=1) - np.take(rows, regions.mesh.second, axis=1)
    return np.sqrt(np.sum(np.square(steps), axis=0) + _TINY**2)


def _evenly(indices: Ints, most: int) -> Ints:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(np.intp)]


def _spread(positions: Floats) -> Floats:
    return np.sqrt(positions.var(axis=1).sum(keepdims=True))


def _squares(rows: Floats, some: Ints) -> Floats:
    """Return (some, n) squared distances, by one matrix product."""
    lengths = np.sum(rows**2, axis=0, keepdims=True)
    ones = np.ones((1, rows.shape[1]), np.float32)
    return np.concatenate([-2 * rows, ones, lengths])[:, some].T @ np.concatenate([rows, lengths, ones])


def _nearest(rows: Floats, some: Ints) -> Floats:
    return np.maximum(np.min(_squares(rows, some), axis=0), 0)


def _words(rows: Floats, landmarks: Ints) -> Floats:
    """Spread each region over the landmarks that it resembles."""
    return np.square(np.square(np.reciprocal(1 + _squares(rows, landmarks))))


def _density(words: Floats, masses: Floats, weights: Weights) -> Floats:
    """Return how much of each region's look-alikes each class holds, as a logarithm."""
    totals = np.ones(len(words), np.float32) @ words
    held = (masses / totals) @ words.T
    held = held / (np.sum(masses, axis=1, keepdims=True) / np.sum(masses) + 1e-3) ** weights.density_fairness
    return np.log((held / (np.sum(held, axis=0) + _TINY)) @ words / totals + weights.density_floor)


def _pooled(groups: Ints, areas: Floats, shares: Floats) -> Array:
    """Average shares over groups of regions."""
    totals = np.array([np.bincount(groups, row) for row in shares * areas])
    return (totals / np.bincount(groups, areas)).astype(np.float32).take(groups, axis=1)
