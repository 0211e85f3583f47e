"""From an outline, which is a box or one class of a rough mask, to the object that it means.

As in GrabCut, each round learns colours from the last guess and cuts. A small network a round
weighs the cues, among them how deep inside the outline a superpixel lies.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Bools, Floats
from segtool.learn.network import Network
from segtool.refine.affinities import Affinities, log_odds
from segtool.refine.appearance import TINY, Palette

_SMOOTHNESS = 2.0
_SURE = 8.0


class Outline:
    """The cues of one outline, given as booleans at the working size."""

    def __init__(self, affinities: Affinities, inside: Bools, palettes: Sequence[Palette]) -> None:
        self._affinities, self._palettes = affinities, palettes
        superpixels, size = affinities.superpixels, max(inside.sum(), 1) ** 0.5
        # The frame counts as an edge a little way off, since the object may well go on past it.
        inward = ndimage.distance_transform_edt(np.pad(np.pad(inside[::2, ::2], 3, "edge"), 1))
        signed = inward[4:-4, 4:-4] - ndimage.distance_transform_edt(~inside[::2, ::2])
        signed = signed.repeat(2, axis=0).repeat(2, axis=1)[: inside.shape[0], : inside.shape[1]]
        self.cover, depth = superpixels.means(np.array([inside, 2 * signed / size]))
        total = superpixels.areas @ self.cover + TINY
        middle = superpixels.positions @ (superpixels.areas * self.cover) / total
        offsets = np.abs(superpixels.positions - middle[:, None])
        offsets /= (
            np.sqrt(3 * offsets**2 @ (superpixels.areas * self.cover) / total)[:, None] + 0.01
        )
        self._offsets, frame = offsets, superpixels.frame[0] > 0
        outside = self.cover < 0.5 if self.cover.min() < 0.5 else frame
        far = outside & (depth <= max(-0.08, np.median(depth[outside])))
        deep = depth >= 0.6 * depth.max() if depth.max() > 0 else depth == depth.max()
        self._fixed = [
            self.cover,
            np.tanh(8 * depth),
            np.tanh(2 * depth),
            offsets.max(axis=0).clip(0, 2),
            offsets.min(axis=0).clip(0, 2),
            *affinities.paths(far, deep, outside | frame),
            affinities.unlikeness(far),
            affinities.unlikeness(affinities.rim(outside)),
            affinities.unlikeness(deep),
            superpixels.texture - superpixels.texture @ (superpixels.areas * self.cover) / total,
            np.log(superpixels.areas),
            frame,
        ]
        self._total = total

    def cues(self, guess: Floats) -> Floats:
        """Return (cues, n), given the last round's probabilities."""
        affinities, areas = self._affinities, self._affinities.superpixels.areas
        both = np.array([guess, 1 - guess], np.float32)
        inside, outside = guess >= min(0.8, guess.max()), guess <= max(0.2, guess.min())
        found = guess > 0.5
        reach = self._offsets[:, found].max(axis=1, initial=0, keepdims=True)
        return np.array(
            [
                *self._fixed,
                log_odds(guess),
                *(log_odds(palette.holdings(both * areas, 0)[0]) for palette in self._palettes),
                affinities.walk(both[0] ** 4 * areas, both[1] ** 4 * areas, 0.3),
                affinities.unlikeness(inside),
                affinities.unlikeness(outside),
                affinities.gap(found),
                (self._offsets - reach).max(axis=0).clip(-1, 1),
                np.full_like(guess, min(areas @ guess / self._total, 2)),
            ],
            np.float32,
        )

    def cut(self, odds: Floats) -> Floats:
        """Return a round's log-odds, smoothed."""
        return np.asarray(self._affinities.cut(odds.clip(-_SURE, _SURE)[None], _SMOOTHNESS)[0])

    def odds(self, networks: Sequence[Network]) -> Floats:
        """Return (n,) log-odds of the object."""
        guess = self.cover
        for network in networks:
            odds = self.cut(network(self.cues(guess)))
            guess = 1 / (1 + np.exp(-odds))
        return np.asarray(odds)


def palettes_of(affinities: Affinities) -> list[Palette]:
    """Return a palette of the whole image and a local one, which all outlines share."""
    looks, positions = affinities.looks, affinities.superpixels.positions
    return [
        Palette(np.concatenate([looks / width, positions / reach]))
        for width, reach in ((0.004, 2), (0.012, 0.1))
    ]
