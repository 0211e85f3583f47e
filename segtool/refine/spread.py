"""Spread values through a volume, by distances in units of its objects' size.

Each axis takes one matrix product, which costs the same for any width.
"""

import numpy as np

from segtool.core.arrays import Bools, Floats

_LEAST_SIZE = 20  # Voxels.
_HOP = 0.1


class Spread:
    """Takes (rows, Z, H, W) arrays, where Z leads through the drawn planes.

    Attributes:
        trust: (Z, 1, 1), 1 on a plane that is well drawn on, and 0 on one that is not at all.
        undrawn: Likewise, rising to 1 away from those planes.
        beyond: Likewise, 1 where they all lie on one side.
    """

    def __init__(self, objects: Floats, drawn: Bools, spacing: Floats) -> None:
        areas = objects.sum(axis=(1, 2), dtype=np.float64) + 1e-3
        size = max(
            (areas @ areas / areas.sum() * spacing[1:].prod()) ** 0.5, _LEAST_SIZE * spacing.min()
        )
        self._gaps = [
            (np.arange(side) - np.arange(side)[:, None]).astype(np.float32)
            * np.float32(step / size)
            for side, step in zip(objects.shape, spacing, strict=True)
        ]
        counts, steps = drawn.sum(axis=(0, 2, 3)), self._gaps[0]
        trust = np.minimum(4 * counts / counts.max(), 1) ** 2
        between = _averaging(trust / (np.abs(steps) + 0.01) ** 2)
        away, side = (between * np.abs(steps)).sum(axis=1), (between * steps).sum(axis=1)
        hops = max(_HOP, spacing[0] / size) * np.sign(side.round(4))[:, None]
        self._planes = [between] + [
            _averaging(np.exp(-(((steps - own) / (0.4 * max(_HOP, spacing[0] / size))) ** 2)))
            for own in (hops, -hops)
        ]
        self.trust, self.undrawn, self.beyond = (
            own.astype(np.float32)[:, None, None]
            for own in (trust, np.minimum(away / _HOP, 1), np.abs(side) / (away + 0.01))
        )

    def in_plane(self, rows: Floats, width: float) -> Floats:
        """Blur each plane by a Gaussian."""
        return _in_plane(rows, *(_gaussian(gaps / width) for gaps in self._gaps[1:]))

    def around(self, rows: Floats, width: float) -> Floats:
        """Blur along all three axes."""
        return _through(self.in_plane(rows, width), _gaussian(self._gaps[0] / width))

    def from_afar(self, rows: Floats, width: float, through: float) -> Floats:
        """Blur with exponential tails, so that the logarithm is a distance. `through` scales Z."""
        first, *others = (
            _averaging(np.exp(-np.minimum(np.abs(gaps) * scale / width, 20)))
            for gaps, scale in zip(self._gaps, (through, 1, 1), strict=True)
        )
        return _through(_in_plane(rows, *others), first)

    def from_planes(self, rows: Floats) -> list[Floats]:
        """Return the values on the drawn planes, a step towards those, and a step away."""
        return [_through(rows, own) for own in self._planes]


def _gaussian(gaps: Floats) -> Floats:
    return _averaging(np.exp(-np.minimum(gaps**2, 50) / 2) * (np.abs(gaps) < 4))


def _averaging(weights: Floats) -> Floats:
    weights = weights / weights.sum(axis=1, keepdims=True)
    return np.asarray(weights * (weights > 1e-11), np.float32)  # Denormal numbers are slow.


def _in_plane(rows: Floats, down: Floats, across: Floats) -> Floats:
    return np.asarray(down @ (rows.reshape(-1, len(across)) @ across.T).reshape(rows.shape))


def _through(rows: Floats, matrix: Floats) -> Floats:
    return np.asarray(matrix @ rows.reshape(len(rows), len(matrix), -1)).reshape(rows.shape)
