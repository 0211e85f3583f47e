"""How much a volume's voxels look like each class, on a scale that the strokes set."""

import numpy as np

from segtool.core.arrays import Floats
from segtool.refine.appearance import TINY
from segtool.refine.spread import Spread

_BINS, _RANGE = 24, 3
_MOST_AXES = 3


class Shades:
    """The bands, along the directions in which the classes' strokes differ most.

    Attributes:
        edges: (Z, H, W), the slope of the first of these within each plane.
    """

    def __init__(self, colours: Floats, drawn: Floats) -> None:
        flat, shares = colours.reshape(len(colours), -1), drawn.reshape(len(drawn), -1)
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)
        flat = flat - (flat @ shares.mean(axis=0))[:, None]
        flat /= np.sqrt(flat**2 @ shares.mean(axis=0))[:, None] + TINY
        _, strengths, axes = np.linalg.svd(shares @ flat.T, full_matrices=False)
        flat = axes[: min(len(drawn) - 1, _MOST_AXES)] @ flat
        flat /= np.sqrt(flat**2 @ shares.mean(axis=0))[:, None] + TINY
        self._weights = (strengths[: len(flat)] + TINY) / (strengths[0] + TINY)
        self._bins = ((flat + _RANGE) * (_BINS / 2 / _RANGE)).clip(0, _BINS - 1).astype(np.intp)
        self._shades = (flat.clip(-5, 5) * self._weights[:, None]).reshape(-1, *colours.shape[1:])
        padded = np.pad(self._shades[0], [(0, 0), (1, 1), (1, 1)], mode="edge")
        down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
        self.edges = np.sqrt(np.hypot(down[:, :, 1:-1], across[:, 1:-1]) / 2)

    def likeness(self, members: Floats) -> Floats:
        """Return how common each voxel's shade is in each class, by itself and beside the rest."""
        near = np.exp(-((np.arange(_BINS) - np.arange(_BINS)[:, None]) ** 2))
        total = np.zeros((len(members), self._bins.shape[1]), np.float32)
        for bins, weight in zip(self._bins, self._weights, strict=True):
            table = np.array([np.bincount(bins, own.ravel(), _BINS) for own in members]) @ near
            table = np.log(table / (table.max(axis=1, keepdims=True) + TINY) + 0.01) * weight / 4
            total += (2 * table - table.max(axis=0)).astype(np.float32).take(bins, axis=1)
        return total.reshape(members.shape)

    def local_cues(self, guess: Floats, spread: Spread) -> list[Floats]:
        """Return the misfit to each class nearby, its rivals', and the guess filtered by edges."""
        sure, first = guess * guess, self._shades[:1]
        masses = spread.around(sure, 0.1) + np.float32(1e-4)
        misfit = np.zeros_like(guess)
        for shade in self._shades:
            mean = np.tensordot(sure, shade, 3) / (sure.sum(axis=(1, 2, 3)) + TINY)
            local = spread.around(sure * shade, 0.1) + mean[:, None, None, None] * np.float32(1e-4)
            misfit += np.square(shade - local / masses)
        misfit = np.minimum(np.sqrt(misfit), 3)
        level, squares = spread.in_plane(np.concatenate([first, first**2]), 0.05)
        means = spread.in_plane(guess, 0.05)
        slopes = spread.in_plane(guess * first, 0.05) - means * level
        guided = means + slopes * ((first - level) / (squares - level**2 + 0.05))
        shares = means + np.float32(0.01)
        weighed = shares * misfit
        return [misfit, (weighed.sum(axis=0) - weighed) / (shares.sum(axis=0) - shares), guided]
