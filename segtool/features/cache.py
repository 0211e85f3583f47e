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
# The working size has so many pixels for each superpixel: enough to show its texture.
_PIXELS_PER_SUPERPIXEL = 17
# A volume has this many supervoxels for each superpixel that is asked for, of so many voxels each.
_SUPERVOXELS_PER_SUPERPIXEL = 1.5
_VOXELS_PER_SUPERVOXEL = 25
# A working voxel stands for at most so many of the volume's, or thin things would be gone.
_MAX_VOXELS_PER_WORKING_VOXEL = 64
# The brightest half of an image is found on a grid of about so many pixels a side.
_BRIGHTNESS_GRID = 200


class ImageFeatures:
    """Each is made on first use."""

    def __init__(self, image: Image, superpixel_count: int) -> None:
        self.image = image
        self._superpixel_count = superpixel_count
        self._cache: dict[Hashable, Any] = {}
        self._last_derived: dict[str, tuple[Hashable, ImageFeatures]] = {}

    @cached_property
    def pyramid(self) -> list[Array]:
        """Return the levels and their halvings, finest first."""
        levels = levels_of(self.image.flattened(), self.image.valid)
        working_pixels = self._superpixel_count * _PIXELS_PER_SUPERPIXEL
        # A volume's working size is spread over its slices, so they are halved once more.
        return pyramid_of(levels, working_pixels // 4 if self.image.is_volume else working_pixels)

    def in_standard_orientation(self) -> tuple[int, "ImageFeatures"]:
        """Return the quarter turns that bring the brightest half to the top, and those features.

        Superpixels differ with the scan's direction, so this makes a turned image give one mask.
        A volume is turned so that its thickest slices are those of its first axis.
        """

        def make() -> tuple[int, ImageFeatures | None]:
            image = self.image
            turns = int(image.spacing.argmax()) if image.is_volume else _turns_to_brightest(image)
            # Holding `self` in its own cache would keep a large image until the next collection.
            return turns, ImageFeatures(
                image.turned(turns), self._superpixel_count
            ) if turns else None

        turns, turned = self.cached("turned", make)
        return turns, turned or self

    def crop(self, window: Box) -> "ImageFeatures":
        """Return those of a window, whose left and top lie on whole pixels of every level.

        It has as many superpixels as the whole, and the same range of levels.
        """

        def cut(level: int, levels: Array) -> Array:
            return np.ascontiguousarray(levels[:, *slices_of(window, level)])

        return self._derived("crop", window, self.image.crop(slices_of(window)), cut)

    def stretched(self, low: int, high: int) -> "ImageFeatures":
        """Return the features with some of the levels spread over all, as a CT is viewed."""
        curve = np.interp(np.arange(TOP_LEVEL + 1), (low, high), (0, TOP_LEVEL)).astype(np.uint16)
        return self._derived("stretched", (low, high), self.image, lambda _, levels: curve[levels])

    def _derived(
        self, kind: str, key: Hashable, image: Image, change: Callable[[int, Array], Array]
    ) -> "ImageFeatures":
        """Return features with each level of the pyramid changed. The last of a kind are kept."""
        last = self._last_derived.get(kind)  # Another thread may ask for others.
        if last is None or last[0] != key:
            derived = ImageFeatures(image, self._superpixel_count)
            derived.pyramid = [change(level, levels) for level, levels in enumerate(self.pyramid)]
            last = self._last_derived[kind] = key, derived
        return last[1]

    @property
    def whole_box(self) -> Box:
        """Return the box that holds all of the image."""
        return (0,) * len(self.image.shape) + self.image.shape[::-1]

    @cached_property
    def working_shape(self) -> tuple[int, ...]:
        """Return the size at which superpixels are found."""
        image = self.image
        if not image.is_volume:
            return shape_within(image.shape, self._superpixel_count * _PIXELS_PER_SUPERPIXEL)
        voxels = int(self._superpixel_count * _SUPERVOXELS_PER_SUPERPIXEL * _VOXELS_PER_SUPERVOXEL)
        voxels = max(voxels, math.prod(image.shape) // _MAX_VOXELS_PER_WORKING_VOXEL)
        return volume_within(image.shape, image.spacing, voxels)

    @property
    def working_scale(self) -> Floats:
        """Return what brings a box from the image's pixels to those of the working size."""
        return np.tile(np.divide(self.working_shape, self.image.shape)[::-1], 2)

    def working_levels(self) -> Floats:
        """Return the levels at the working size."""
        return self.cached("levels", lambda: self.levels_at(self.working_shape))

    def levels_at(self, shape: tuple[int, ...]) -> Floats:
        """Return the levels at a size, from the coarsest that is large enough."""
        return shrink(self.pyramid[least_level(self.pyramid, shape)], shape)

    def cached(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return what `make` gives, calling it only the first time."""
        if key not in self._cache:
            self._cache[key] = make()
        value: _Value = self._cache[key]
        return value

    def colours(self) -> Floats:
        """Return colour planes at the working size."""
        return self.cached("colours", lambda: colour_planes(self.working_levels()))

    def bank(self) -> Floats:
        """Return colour and texture planes at the working size."""
        return self.cached("bank", lambda: bank_planes(self.colours()))

    def superpixels(self) -> Superpixels:
        """Return the superpixels that refinement works on."""

        def make() -> Superpixels:
            image = self.image
            valid = None if image.valid is None else resize_ids(image.valid, self.working_shape)
            if not image.is_volume:
                return superpixels_of(self.colours(), self._superpixel_count, valid)
            count = int(self._superpixel_count * _SUPERVOXELS_PER_SUPERPIXEL)
            spacing = image.spacing * image.shape / self.working_shape
            return superpixels_of(self.colours(), count, valid, spacing)

        return self.cached("superpixels", make)


def _turns_to_brightest(image: Image) -> int:
    rows, columns = map(_symmetric_samples, image.shape)
    pixels = image.pixels[rows].take(columns, axis=1)
    alpha = None if image.alpha is None else image.alpha[rows].take(columns, axis=1)
    grey = np.einsum("ijk->ij", Image(pixels, alpha=alpha).flattened(), dtype=np.float64)
    turned = [np.rot90(grey, turns) for turns in range(4)]
    return int(np.argmax([plane[: (len(plane) + 1) // 2].mean() for plane in turned]))


def _symmetric_samples(side: int) -> Array:
    """Return positions along a side that are the same from either end."""
    positions = np.arange(0, side, side // _BRIGHTNESS_GRID + 1)
    return np.union1d(positions, side - 1 - positions)
