"""All that is worked out from an image alone, and so serves any prompts."""

import copy
import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from segtool.core.arrays import Array, Floats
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
    """Each is made on first use."""

    def __init__(self, image: Image, superpixels: int) -> None:
        self.image, self._count = image, superpixels
        self._kept: dict[Hashable, Any] = {}
        self._part: tuple[Box, ImageFeatures] | None = None

    @cached_property
    def pyramid(self) -> list[Array]:
        """Return the levels and their halvings, finest first."""
        levels = levels_of(self.image.flattened(), self.image.valid)
        return pyramid_of(levels, self._count * _PIXELS_A_SUPERPIXEL)

    def brightest_up(self) -> tuple[int, "ImageFeatures"]:
        """Return the quarter turns that bring the brightest half to the top, and those features.

        Superpixels differ with the scan's direction, so this makes a turned image give one mask.
        """

        def make() -> tuple[int, ImageFeatures | None]:
            image = self.image
            some = (np.arange(0, side, side // 200 + 1) for side in image.shape)
            rows, columns = (
                np.union1d(own, side - 1 - own) for own, side in zip(some, image.shape, strict=True)
            )
            pixels, alpha = image.pixels[rows].take(columns, axis=1), None
            if image.alpha is not None:
                alpha = image.alpha[rows].take(columns, axis=1)
            grey = np.einsum("ijk->ij", Image(pixels, alpha=alpha).flattened(), dtype=np.float64)
            sides = [np.rot90(grey, k) for k in range(4)]
            turns = int(np.argmax([side[: (len(side) + 1) // 2].mean() for side in sides]))
            return turns, ImageFeatures(image.turned(turns), self._count) if turns else None

        turns, turned = self.kept("turned", make)
        return turns, turned or self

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

    @property
    def working_scale(self) -> Floats:
        """Return what brings a box from the image's pixels to those of the working size."""
        return np.tile(np.divide(self.working_shape, self.image.shape)[::-1], 2)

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
