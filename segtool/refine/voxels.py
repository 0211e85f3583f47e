"""Decide a volume's voxels, given the first answer on its supervoxels.

Strokes lie on a few planes, and between them the region graph alone lets a class run on or stop
short. So, as in auto-context (Tu and Bai 2010), each round describes a voxel by the last guess
around it and on the drawn planes, and a small network weighs these cues, for all classes alike.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.scores import first_largest, softmax
from segtool.core.threads import in_parallel
from segtool.learn.network import Network
from segtool.refine.appearance import TINY
from segtool.refine.shades import Shades
from segtool.refine.spread import Spread
from segtool.refine.unary import margins_of

_SURE, _HARD = np.float32(8), np.float32(30)
_BLOCK = 8192


class Voxels:
    """The cues of one volume. Arrays are (rows, Z, H, W), and Z leads through the drawn planes.

    Attributes:
        first: The first answer's probabilities.
    """

    def __init__(
        self, colours: Floats, drawn: Bools, scores: Floats, rest: int, spacing: Floats
    ) -> None:
        self.first, self._drawn, self._rest = softmax(scores), drawn.astype(np.float32), rest
        self._spread = spread = Spread(1 - self.first[rest], drawn, spacing)
        self._shades = Shades(spread.around(colours, 0.008), self._drawn)
        # The second looks at the strokes as if their planes lay much nearer.
        near, over = (
            np.log(spread.from_afar(self._drawn, width, through) + np.float32(1e-30))
            for width, through in ((0.06, 1), (0.04, 0.15))
        )
        fixed: list[Array] = [
            np.tanh(margins_of(scores) / 3),
            np.tanh(margins_of(near) / 6),
            np.tanh(margins_of(over) / 6),
            np.maximum(near, -18) / 8,
            np.maximum(over, -18) / 8,
            self._shades.likeness(self._drawn),
            self._shades.edges,
            spread.undrawn,
            spread.beyond,
            np.arange(len(scores))[:, None, None, None] == rest,
        ]
        self._fixed = [np.broadcast_to(own, scores.shape).ravel() for own in fixed]

    def cues(self, guess: Floats) -> tuple[list[Array], Ints]:
        """Return flat cues, given the last round's probabilities, and where a class is in doubt."""
        spread, shades = self._spread, self._shades
        trusted = guess * spread.trust

        def by_shape() -> list[Array]:
            fine, middle, wide = (spread.in_plane(guess, width) for width in (0.025, 0.07, 0.18))
            # Which class borders on which, as the drawn planes show it.
            others = 1 - np.eye(len(guess), dtype=np.float32)
            contact = others * np.tensordot(trusted, fine, ((1, 2, 3), (1, 2, 3)))
            contact /= contact.sum(axis=1, keepdims=True) + TINY
            foreign = others * np.exp(-20 * np.maximum(contact, contact.T))
            pairs = [(contact.T, middle), (contact.T, wide), (foreign, fine), (foreign, middle)]
            return [
                wide,
                middle,
                fine,
                guess,
                np.tanh(margins_of(np.log(guess + TINY)) / 5),
                *(np.tensordot(table, own, 1) for table, own in pairs),
                *spread.from_planes(fine),
                *spread.from_planes(middle),
            ]

        def by_shade() -> list[Array]:
            likeness = shades.likeness(trusted)
            return [likeness, spread.in_plane(likeness, 0.03), *shades.local_cues(guess, spread)]

        shaped, shaded = in_parallel(lambda make: make(), [by_shape, by_shade])
        wide = shaped[0]
        doubted = np.flatnonzero(((wide > 0.01) & (wide < 0.99)) | (np.abs(wide - guess) > 0.02))
        return [*self._fixed, *(own.ravel() for own in (*shaped, *shaded))], doubted

    def odds(self, networks: Sequence[Network], guess: Floats) -> Floats:
        """Return log-odds after a round with each network."""
        for network in networks:
            odds = self._round(network, guess)
            guess = softmax(odds)
        return odds

    def attached(self, odds: Floats) -> Floats:
        """Give the parts of objects that hold no stroke to the next likeliest class."""
        labels, odds = first_largest(odds), odds.copy()
        for k in set(range(len(odds))) - {self._rest}:
            parts = ndimage.label(labels == k, np.ones((3, 3, 3)))[0]
            kept = np.bincount(parts.ravel(), self._drawn[k].ravel()) > 0
            odds[k, ~kept[parts] & (parts > 0)] = -2 * _SURE
        return odds

    def _round(self, network: Network, guess: Floats) -> Floats:
        (cues, doubted), odds = self.cues(guess), np.where(guess > 0.5, _SURE, -_SURE).ravel()

        def decide(start: int) -> None:
            some = doubted[start : start + _BLOCK]
            odds[some] = network(np.array([cue.take(some) for cue in cues], np.float32))

        in_parallel(decide, range(0, len(doubted), _BLOCK))
        return np.asarray(odds.reshape(guess.shape) + _HARD * self._drawn)
