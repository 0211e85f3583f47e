"""All that is worked out from an image alone, and so serves any prompts."""

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.image import Image
from segtool.core.levels import TOP_LEVEL, levels_of
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import (
    least_level,
    pyramid_of,
    resize_ids,
    shape_within,
    shrink,
    volume_within,
)
from segtool.features.colour import colour_planes
from segtool.features.pixels import bank_planes
from segtool.features.superpixels import Superpixels, superpixels_of

_Value = TypeVar("_Value")
_PIXELS_A_SUPERPIXEL = 17
_SUPERVOXELS, _VOXELS_A_SUPERVOXEL = 1.5, 25  # The first is for each superpixel that is asked for.


class ImageFeatures:
    """Each is made on first use."""

    def __init__(self, image: Image, superpixels: int) -> None:
        self.image, self._count = image, superpixels
        self._kept: dict[Hashable, Any] = {}
        self._last: dict[str, tuple[Hashable, ImageFeatures]] = {}

    @cached_property
    def pyramid(self) -> list[Array]:
        """Return the levels and their halvings, finest first."""
        levels = levels_of(self.image.flattened(), self.image.valid)
        return pyramid_of(
            levels, self._count * _PIXELS_A_SUPERPIXEL // (1 + 3 * self.image.is_volume)
        )

    def standard(self) -> tuple[int, "ImageFeatures"]:
        """Return the quarter turns that bring the brightest half to the top, and those features.

        Superpixels differ with the scan's direction, so this makes a turned image give one mask.
        A volume is turned so that its thickest slices are those of its first axis.
        """

        def make() -> tuple[int, ImageFeatures | None]:
            turns = (
                int(self.image.spacing.argmax())
                if self.image.is_volume
                else _to_brightest(self.image)
            )
            return turns, ImageFeatures(self.image.turned(turns), self._count) if turns else None

        turns, turned = self.kept("turned", make)
        return turns, turned or self

    def part(self, window: Box) -> "ImageFeatures":
        """Return those of a window, whose left and top lie on whole pixels of every level.

        It has as many superpixels as the whole, and the same range of levels.
        """

        def cut(k: int, levels: Array) -> Array:
            return np.ascontiguousarray(levels[:, *slices_of(window, k)])

        return self._derived("part", window, self.image.part(slices_of(window)), cut)

    def stretched(self, low: int, high: int) -> "ImageFeatures":
        """Return the features with some of the levels spread over all, as a CT is viewed."""
        curve = np.interp(np.arange(TOP_LEVEL + 1), (low, high), (0, TOP_LEVEL)).astype(np.uint16)
        return self._derived("stretched", (low, high), self.image, lambda _, levels: curve[levels])

    def _derived(
        self, kind: str, key: Hashable, image: Image, change: Callable[[int, Array], Array]
    ) -> "ImageFeatures":
        """Return features with each level of the pyramid changed. The last of a kind are kept."""
        last = self._last.get(kind)  # Another thread may ask for others.
        if last is None or last[0] != key:
            other = ImageFeatures(image, self._count)
            other.pyramid = [change(k, levels) for k, levels in enumerate(self.pyramid)]
            last = self._last[kind] = key, other
        return last[1]

    @property
    def working_shape(self) -> tuple[int, ...]:
        """Return the size at which superpixels are found."""
        if self.image.is_volume:
            voxels = int(self._count * _SUPERVOXELS * _VOXELS_A_SUPERVOXEL)
            voxels = max(voxels, math.prod(self.image.shape) // 64)  # Or thin things would be gone.
            return self.kept(
                "shape", lambda: volume_within(self.image.shape, self.image.spacing, voxels)
            )
        return shape_within(self.image.shape, self._count * _PIXELS_A_SUPERPIXEL)

    @property
    def working_scale(self) -> Floats:
        """Return what brings a box from the image's pixels to those of the working size."""
        return np.tile(np.divide(self.working_shape, self.image.shape)[::-1], 2)

    def working_levels(self) -> Floats:
        """Return the levels at the working size."""
        return self.kept("levels", lambda: self.levels_at(self.working_shape))

    def levels_at(self, shape: tuple[int, ...]) -> Floats:
        """Return the levels at a size, from the coarsest that is large enough."""
        return shrink(self.pyramid[least_level(self.pyramid, shape)], shape)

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
            if not self.image.is_volume:
                return superpixels_of(self.colours(), self._count, small)
            spacing = self.image.spacing * self.image.shape / self.working_shape
            return superpixels_of(self.colours(), int(self._count * _SUPERVOXELS), small, spacing)

        return self.kept("superpixels", make)


def _to_brightest(image: Image) -> int:
    some = (np.arange(0, side, side // 200 + 1) for side in image.shape)
    rows, columns = (
        np.union1d(own, side - 1 - own) for own, side in zip(some, image.shape, strict=True)
    )
    pixels, alpha = image.pixels[rows].take(columns, axis=1), None
    if image.alpha is not None:
        alpha = image.alpha[rows].take(columns, axis=1)
    grey = np.einsum("ijk->ij", Image(pixels, alpha=alpha).flattened(), dtype=np.float64)
    sides = [np.rot90(grey, k) for k in range(4)]
    return int(np.argmax([side[: (len(side) + 1) // 2].mean() for side in sides]))
