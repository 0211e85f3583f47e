"""All that is worked out from an image alone, and so serves any prompts."""

import copy
import math
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.image import Image
from segtool.core.levels import levels_of
from segtool.core.prompts import Box
from segtool.core.resample import pyramid_of, resize_ids, shape_within, shrink
from segtool.features.colour import colour_planes
from segtool.features.pixels import bank_planes
from segtool.features.superpixels import Superpixels, superpixels_of

_Value = TypeVar("_Value")
_PIXELS_A_SUPERPIXEL = 17


class ImageFeatures:
    """Each is made on first use. `pyramid` holds the levels and their halvings, finest first."""

    def __init__(self, image: Image, superpixels: int) -> None:
        self.image, self._count = image, superpixels
        self.pyramid = pyramid_of(
            levels_of(image.flattened(), image.valid), superpixels * _PIXELS_A_SUPERPIXEL
        )
        self._kept: dict[Hashable, Any] = {}
        self._part: tuple[Box, ImageFeatures] | None = None

    def part(self, window: Box) -> "ImageFeatures":
        """Return those of a window, whose left and top lie on whole pixels of every level.

        It has as many superpixels as the whole, and the same range of levels.
        """
        kept = self._part  # Another thread may ask for another window.
        if kept is None or kept[0] != window:
            part, (left, top, right, bottom) = copy.copy(self), window
            valid = None if self.image.valid is None else self.image.valid[top:bottom, left:right]
            part.image = Image(self.image.pixels[top:bottom, left:right], valid=valid)
            part.pyramid = [
                np.ascontiguousarray(
                    levels[:, top >> k : -(-bottom >> k), left >> k : -(-right >> k)]
                )
                for k, levels in enumerate(self.pyramid)
            ]
            part._kept, part._part = {}, None
            self._part = kept = window, part
        return kept[1]

    @property
    def working_shape(self) -> tuple[int, int]:
        """Return the size at which superpixels are found."""
        return shape_within(self.image.shape, self._count * _PIXELS_A_SUPERPIXEL)

    def working_levels(self) -> Floats:
        """Return the levels at the working size, from the coarsest that is large enough."""
        wanted = math.prod(self.working_shape)
        least = next(levels for levels in reversed(self.pyramid) if levels[0].size >= wanted)
        return self.kept("levels", lambda: shrink(least, self.working_shape))

    def kept(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return what `make` gives, calling it only the first time."""
        if key not in self._kept:
            self._kept[key] = make()
        value: _Value = self._kept[key]
        return value

    def colours(self) -> Floats:
        """Return colour planes at the working size."""
        return self.kept("colours", lambda: colour_planes(self.working_levels()))

    def bank(self) -> Floats:
        """Return colour and texture planes at the working size."""
        return self.kept("bank", lambda: bank_planes(self.colours()))

    def superpixels(self) -> Superpixels:
        """Return the superpixels that refinement works on."""

        def make() -> Superpixels:
            valid = self.image.valid
            small = None if valid is None else resize_ids(valid, self.working_shape)
            return superpixels_of(self.colours(), self._count, small)

        return self.kept("superpixels", make)
