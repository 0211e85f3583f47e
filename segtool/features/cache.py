"""A photo, with all that is worked out from it alone and so serves any strokes."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.levels import levels_of
from segtool.core.resample import pyramid_of, shape_within, shrink
from segtool.features.colour import colour_planes
from segtool.features.pixels import bank_planes
from segtool.features.superpixels import Regions, divide

_Value = TypeVar("_Value")
_PIXELS_A_REGION = 17


class Scene:
    """`pyramid` holds the photo's levels and their halvings, finest first."""

    def __init__(self, photo: Array, regions: int) -> None:
        self.photo = photo
        self.shape = photo.shape[:2]
        self._count = regions
        self._small_shape = shape_within(self.shape, regions * _PIXELS_A_REGION)
        self.pyramid = pyramid_of(levels_of(photo), regions * _PIXELS_A_REGION)
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return what `make` gives, calling it only the first time."""
        if key not in self._kept:
            self._kept[key] = make()
        value: _Value = self._kept[key]
        return value

    def colours(self) -> Floats:
        """Return colour planes at the working size."""
        return self.kept(
            "colours", lambda: colour_planes(shrink(self.pyramid[-1], self._small_shape))
        )

    def bank(self) -> Floats:
        """Return colour and texture planes at the working size, scaled to the colours' spread."""

        def make() -> Floats:
            planes = bank_planes(self.colours())
            # Texture varies far less than colour. Half-way to equal spreads suits both.
            spreads = planes.std(axis=(1, 2), keepdims=True) + np.float32(1e-3)
            scaled: Floats = planes * np.sqrt(0.1 / spreads / len(planes) * 3)
            return scaled

        return self.kept("bank", make)

    def regions(self) -> Regions:
        """Return the regions that refinement works on."""
        return self.kept("regions", lambda: divide(self.colours(), self._count))
