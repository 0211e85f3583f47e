"""All that is worked out from an image alone, and so serves any prompts."""

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.image import Image
from segtool.core.levels import TOP_LEVEL, levels_of
from segtool.core.orientation import Orientation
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
from segtool.features.orientation import standard_orientation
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
# One window for the initial estimate, and one for the corrections.
_KEPT_CROPS = 2


class ImageFeatures:
    """Each is made on first use."""

    def __init__(self, image: Image, superpixel_count: int) -> None:
        self.image = image
        self._superpixel_count = superpixel_count
        self._cache: dict[Hashable, Any] = {}
        self._recent: dict[Hashable, dict[Hashable, Any]] = {}

    @cached_property
    def pyramid(self) -> list[Array]:
        """Return the levels and their halvings, finest first."""
        levels = levels_of(self.image.flattened(), self.image.valid)
        working_pixels = self._superpixel_count * _PIXELS_PER_SUPERPIXEL
        # A volume's working size is spread over its slices, so they are halved once more.
        return pyramid_of(levels, working_pixels // 4 if self.image.is_volume else working_pixels)

    def in_standard_orientation(self) -> tuple[Orientation, "ImageFeatures"]:
        """Return the image's standard orientation, and its features in that."""
        orientation = self.cached("orientation", lambda: standard_orientation(self.image))
        if orientation.is_unchanged():
            return orientation, self
        return orientation, self.cached(
            "turned", lambda: ImageFeatures(self.image.turned(orientation), self._superpixel_count)
        )

    def crop(self, window: Box) -> "ImageFeatures":
        """Return those of a window, whose left and top lie on whole pixels of every level.

        It has as many superpixels as the whole, and the same range of levels.
        """

        def cut(level: int, levels: Array) -> Array:
            return np.ascontiguousarray(levels[:, *slices_of(window, level)])

        if window == self.whole_box:
            return self
        image = self.image.crop(slices_of(window))
        return self.recent("crop", window, lambda: self._derived(image, cut), _KEPT_CROPS)

    def stretched(self, low: int, high: int) -> "ImageFeatures":
        """Return the features with some of the levels spread over all, as a CT is viewed."""
        curve = np.interp(np.arange(TOP_LEVEL + 1), (low, high), (0, TOP_LEVEL)).astype(np.uint16)
        return self.recent(
            "stretched", (low, high), lambda: self._derived(self.image, lambda _, old: curve[old])
        )

    def _derived(self, image: Image, change: Callable[[int, Array], Array]) -> "ImageFeatures":
        """Return features with each level of the pyramid changed."""
        derived = ImageFeatures(image, self._superpixel_count)
        derived.pyramid = [change(level, levels) for level, levels in enumerate(self.pyramid)]
        return derived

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

    def recent(
        self, kind: Hashable, key: Hashable, make: Callable[[], _Value], kept: int = 1
    ) -> _Value:
        """Like `cached`, for what changes with the prompts: only the last of a kind are kept."""
        known = self._recent.get(kind, {})  # It is replaced and never changed, for other threads.
        value: _Value = known[key] if key in known else make()
        others = [item for item in self._recent.get(kind, {}).items() if item[0] != key]
        self._recent[kind] = dict([*others, (key, value)][-kept:])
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
