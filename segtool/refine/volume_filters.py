"""Blur through a volume, with widths in units of its objects' size.

Each axis takes one matrix product, which costs the same for any width.
"""

import numpy as np

from segtool.core.arrays import Bools, Floats

# In voxels. Below this, the narrowest blur would do nothing.
_MIN_OBJECT_SIZE = 20
# In object sizes: how far a voxel looks towards the drawn planes, and away from them.
_PLANE_STEP = 0.1
# The width of the planes that it then sees, in such steps.
_PLANE_STEP_WIDTH = 0.4
# A plane is well drawn on from this share of the strokes of the fullest plane.
_WELL_DRAWN = 0.25
# A plane with less weight has only a speck drawn on it, which says nothing of where strokes end.
_MIN_DRAWN_WEIGHT = 0.05
# In object sizes. It keeps a drawn plane's distance to itself from dividing by zero.
_MIN_GAP = 0.01
# A Gaussian is cut off at this many widths, and an exponential levels off at so many.
_GAUSSIAN_REACH = 4
_EXPONENTIAL_REACH = 20
# Smaller weights would give denormal numbers, which are slow.
_MIN_WEIGHT = 1e-11


class VolumeFilters:
    """Takes (rows, Z, H, W) arrays, where Z leads through the drawn planes.

    Attributes:
        drawn_weight: (Z, 1, 1), 1 on a plane that is well drawn on, and 0 on one with no stroke.
            Without any strokes, all planes count as drawn on.
        plane_cues: Each (Z,): where a plane lies among the drawn ones, or beyond them.
    """

    def __init__(self, objects: Floats, scribbled: Bools, spacing: Floats) -> None:
        """`objects` is each voxel's chance of being one, and `scribbled` is (classes, Z, H, W)."""
        areas = objects.sum(axis=(1, 2), dtype=np.float64) + _MIN_WEIGHT
        typical_area = areas @ areas / areas.sum() * spacing[1:].prod()
        object_size = max(typical_area**0.5, _MIN_OBJECT_SIZE * spacing.min())
        # For each axis, the signed distance between every two of its planes.
        self._gaps = [
            ((np.arange(side) - np.arange(side)[:, None]) * step / object_size).astype(np.float32)
            for side, step in zip(objects.shape, spacing, strict=True)
        ]

        gaps = self._gaps[0]
        counts = scribbled.sum(axis=(0, 2, 3)) + (not scribbled.any())
        drawn_weight = np.minimum(counts / (_WELL_DRAWN * counts.max()), 1) ** 2
        from_drawn = _normalised(drawn_weight / (np.abs(gaps) + _MIN_GAP) ** 2)
        distance = (from_drawn * np.abs(gaps)).sum(axis=1)
        direction = (from_drawn * gaps).sum(axis=1)
        step = max(_PLANE_STEP, spacing[0] / object_size)
        towards = step * np.sign(direction.round(4))[:, None]
        self._plane_filters = [
            from_drawn,
            _normalised(np.exp(-(((gaps - towards) / (_PLANE_STEP_WIDTH * step)) ** 2))),
            _normalised(np.exp(-(((gaps + towards) / (_PLANE_STEP_WIDTH * step)) ** 2))),
        ]
        self.drawn_weight = drawn_weight.astype(np.float32)[:, None, None]
        to_drawn = gaps[:, drawn_weight > _MIN_DRAWN_WEIGHT]
        beyond = np.maximum(to_drawn.min(axis=1), -to_drawn.max(axis=1)).clip(0)
        span = np.ptp(to_drawn, axis=1)
        self.plane_cues = [
            np.minimum(distance / _PLANE_STEP, 1),
            np.abs(direction) / (distance + _MIN_GAP),
            np.tanh(np.abs(to_drawn).min(axis=1)),
            np.tanh(beyond),
            np.tanh(beyond / (span + _MIN_GAP)),
            np.tanh(span / 2),
            np.full_like(span, min(spacing[0] / object_size, 1)),
        ]

    def blur_in_plane(self, rows: Floats, width: float) -> Floats:
        """Blur each plane by a Gaussian."""
        return _filter_in_plane(rows, *(_gaussian(gaps / width) for gaps in self._gaps[1:]))

    def blur(self, rows: Floats, width: float) -> Floats:
        """Blur along all three axes."""
        return _filter_through(self.blur_in_plane(rows, width), _gaussian(self._gaps[0] / width))

    def exponential_blur(self, rows: Floats, width: float, z_scale: float) -> Floats:
        """Blur with exponential tails, so that the logarithm is a distance."""
        through, down, across = (
            _normalised(np.exp(-np.minimum(np.abs(gaps) * scale / width, _EXPONENTIAL_REACH)))
            for gaps, scale in zip(self._gaps, (z_scale, 1, 1), strict=True)
        )
        return _filter_through(_filter_in_plane(rows, down, across), through)

    def from_drawn_planes(self, values: Floats) -> Floats:
        """Return (rows, Z) values as the nearest drawn planes have them."""
        return np.asarray(values @ self._plane_filters[0].T)

    def from_other_planes(self, rows: Floats) -> list[Floats]:
        """Return the values on the drawn planes, a step towards those, and a step away."""
        return [_filter_through(rows, matrix) for matrix in self._plane_filters]


def _gaussian(gaps: Floats) -> Floats:
    distances = np.minimum(np.abs(gaps), _GAUSSIAN_REACH)
    return _normalised(np.exp(-(distances**2) / 2) * (distances < _GAUSSIAN_REACH))


def _normalised(weights: Floats) -> Floats:
    weights = weights / weights.sum(axis=1, keepdims=True)
    return np.asarray(weights * (weights > _MIN_WEIGHT), np.float32)


def _filter_in_plane(rows: Floats, down: Floats, across: Floats) -> Floats:
    return np.asarray(down @ (rows.reshape(-1, len(across)) @ across.T).reshape(rows.shape))


def _filter_through(rows: Floats, matrix: Floats) -> Floats:
    return np.asarray(matrix @ rows.reshape(len(rows), len(matrix), -1)).reshape(rows.shape)
